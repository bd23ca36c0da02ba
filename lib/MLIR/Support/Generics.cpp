#include "MLIR/Support/Generics.h"

#include "mlir/Transforms/WalkPatternRewriteDriver.h"

namespace mlir::kinase {

Indexed indexed(linalg::LinalgOp Op, OpOperand &Operand) {
  return {Operand.get(), Op.getMatchingIndexingMap(&Operand)};
}

SmallVector<Indexed> inputsOf(linalg::LinalgOp Op) {
  return map_to_vector(Op.getDpsInputOperands(), [&](OpOperand *In) { return indexed(Op, *In); });
}

Value yielded(linalg::LinalgOp Op, unsigned Result) {
  return Op.getBlock()->getTerminator()->getOperand(Result);
}

bool isPointwise(linalg::LinalgOp Op) {
  return all_of(Op.getDpsInitsMutable(),
                [&](OpOperand &Init) { return indexed(Op, Init).Map.isPermutation(); });
}

static bool isAddend(OpOperand &Use) {
  Operation *User = Use.getOwner();
  return isa<arith::AddFOp, complex::AddOp>(User) ||
         (isa<arith::SubFOp, complex::SubOp>(User) && Use.getOperandNumber() == 0) ||
         (isa<math::FmaOp>(User) && Use.getOperandNumber() == 2);
}

bool isSum(linalg::LinalgOp Op) {
  for (auto [Result, Accumulator] : llvm::enumerate(Op.getRegionOutputArgs())) {
    Value Total = Accumulator;
    while (Total.hasOneUse() && isAddend(*Total.use_begin()))
      Total = Total.user_begin()->getResult(0);
    if (!Total.hasOneUse() || Total != yielded(Op, Result))
      return false;
  }
  return true;
}

bool hasPlainResults(linalg::LinalgOp Op) {
  if (Op.getNumDpsInits() == 0)
    return false;
  AffineMap First = indexed(Op, *Op.getDpsInitOperand(0)).Map;
  return all_of(Op.getDpsInitsMutable(), [&](OpOperand &Init) {
    AffineMap Map = indexed(Op, Init).Map;
    return isPlain(Map) && getUnusedDimsBitVector({Map}) == getUnusedDimsBitVector({First});
  });
}

linalg::GenericOp buildGeneric(Emitter &B, ArrayRef<Indexed> Inputs, ArrayRef<Indexed> Outputs,
                               function_ref<SmallVector<Value>(ValueRange)> Body) {
  SmallVector<Value> Operands;
  SmallVector<AffineMap> Maps;
  for (const Indexed &Operand : llvm::concat<const Indexed>(Inputs, Outputs)) {
    Operands.push_back(Operand.V);
    Maps.push_back(Operand.Map);
  }
  SmallVector<utils::IteratorType> Loops;
  for (unsigned Loop = 0; Loop < Outputs[0].Map.getNumDims(); ++Loop)
    Loops.push_back(Outputs[0].Map.isFunctionOfDim(Loop) ? utils::IteratorType::parallel
                                                         : utils::IteratorType::reduction);
  ValueRange Inits = ValueRange(Operands).take_back(Outputs.size());
  auto Op = linalg::GenericOp::create(
      B, Inits.getTypes(), ValueRange(Operands).take_front(Inputs.size()), Inits, Maps, Loops);

  Block *Inner = B.createBlock(&Op.getRegion());
  for (Value Operand : Operands)
    Inner->addArgument(getElementTypeOrSelf(Operand), Op.getLoc());
  linalg::YieldOp::create(B, Body(Inner->getArguments()));
  eraseDeadCode(*Inner);

  IRRewriter Rewriter(Op);
  Op = linalg::deduplicateOperandsAndRemoveDeadResults(Rewriter, Op, /*removeOutputs=*/false)
           .value_or(Op);
  B.setInsertionPointAfter(Op);
  return Op;
}

Value buildMap(Emitter &B, ValueRange Tensors, function_ref<Value(ValueRange)> Body) {
  AffineMap Same = B.getMultiDimIdentityMap(cast<ShapedType>(Tensors[0].getType()).getRank());
  auto Inputs = map_to_vector(Tensors, [&](Value V) { return Indexed{V, Same}; });
  return buildGeneric(B, Inputs, {{emptyLike(B, Tensors[0]), Same}},
                      [&](ValueRange X) -> SmallVector<Value> { return {Body(X.drop_back())}; })
      .getResult(0);
}

Value buildFlatIndex(Emitter &B, ArrayRef<int64_t> Loops, ValueRange Sizes) {
  Value Flat = indexConstant(B, 0);
  for (int64_t Loop : Loops)
    Flat = arith::AddIOp::create(B, arith::MulIOp::create(B, Flat, Sizes[Loop]),
                                 linalg::IndexOp::create(B, Loop));
  return Flat;
}

Value buildExpansion(Emitter &B, Value Source, RankedTensorType Ty,
                     ArrayRef<ReassociationIndices> Groups, ArrayRef<OpFoldResult> Sizes) {
  if (all_of(Groups, [&](const ReassociationIndices &Group) {
        return count_if(Group, [&](int64_t Dim) { return Ty.isDynamicDim(Dim); }) <= 1;
      }))
    return tensor::ExpandShapeOp::create(B, Ty, Source, Groups, Sizes);
  SmallVector<Value> Extents = getValueOrCreateConstantIndexOp(B, B.getLoc(), Sizes), Dynamic;
  for (auto [Dim, Extent] : llvm::enumerate(Extents))
    if (Ty.isDynamicDim(Dim))
      Dynamic.push_back(Extent);
  Indexed Result{tensor::EmptyOp::create(B, Ty, Dynamic), B.getMultiDimIdentityMap(Ty.getRank())};
  auto Flatten = [&](ArrayRef<int64_t> Group) { return buildFlatIndex(B, Group, Extents); };
  auto Read = [&](ValueRange) -> SmallVector<Value> {
    return {tensor::ExtractOp::create(B, Source, map_to_vector(Groups, Flatten))};
  };
  return buildGeneric(B, {}, Result, Read).getResult(0);
}

SmallVector<Value> inlineBody(Emitter &B, linalg::LinalgOp Op, ValueRange Arguments,
                              ValueRange Counters) {
  IRMapping Copies;
  Copies.map(Op.getBlock()->getArguments(), Arguments);
  for (Operation &Inner : Op.getBlock()->without_terminator())
    if (auto Index = dyn_cast<linalg::IndexOp>(Inner); Index && !Counters.empty())
      Copies.map(Index.getResult(), Counters[Index.getDim()]);
    else
      B.clone(Inner, Copies);
  return map_to_vector(Op.getBlock()->getTerminator()->getOperands(),
                       [&](Value V) { return Copies.lookupOrDefault(V); });
}

/// Simpler operations with the same result, or null.
static Value decompose(Operation *Op) {
  Emitter B(Op->getLoc(), Op);
  if (auto Splat = dyn_cast<tensor::SplatOp>(Op))
    return filled(B, tensor::EmptyOp::create(B, Splat.getType(), Splat.getDynamicSizes()),
                  Splat.getInput());
  FailureOr<SmallVector<Value>> Parts = failure();
  if (auto Concat = dyn_cast<tensor::ConcatOp>(Op))
    Parts = Concat.decomposeOperation(B);
  if (auto Softmax = dyn_cast<linalg::SoftmaxOp>(Op); Softmax && Softmax.hasPureTensorSemantics())
    Parts = Softmax.decomposeOperation(B);
  return succeeded(Parts) ? Parts->front() : Value();
}

void generalize(Operation *Root) {
  RewritePatternSet Patterns(Root->getContext());
  linalg::populateElementwiseToLinalgConversionPatterns(Patterns);
  linalg::populateDecomposePadPatterns(Patterns);
  walkAndApplyPatterns(Root, std::move(Patterns));

  IRRewriter Rewriter(Root->getContext());
  Root->walk([&](Operation *Op) {
    Rewriter.setInsertionPoint(Op);
    if (auto Generate = dyn_cast<tensor::GenerateOp>(Op))
      (void)linalg::rewriteInDestinationPassingStyle(Rewriter, Generate);
    else if (Value Simpler = decompose(Op))
      Rewriter.replaceOp(Op, Simpler);
  });
  Root->walk([&](linalg::LinalgOp Op) {
    Rewriter.setInsertionPoint(Op);
    if (!isa<linalg::FillOp, linalg::GenericOp>(Op))
      (void)linalg::generalizeNamedOp(Rewriter, Op);
  });
}

} // namespace mlir::kinase
