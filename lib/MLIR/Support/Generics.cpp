#include "MLIR/Support/Generics.h"

#include "MLIR/Support/DeadCode.h"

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

bool isContraction(linalg::LinalgOp Op) {
  auto Count = [&](auto Test) { return count_if(*Op.getBlock(), Test); };
  return isSum(Op) && Count(llvm::IsaPred<arith::MulFOp, complex::MulOp>) == 1 &&
         Count([](Operation &Inner) { return !isa<complex::ConjOp, linalg::YieldOp>(Inner); }) == 2;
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
    Loops.push_back(Outputs[0].Map.getResultPosition(B.getAffineDimExpr(Loop))
                        ? utils::IteratorType::parallel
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

Value buildCopy(Emitter &B, Indexed From, Indexed To) {
  auto Copy = [](ValueRange X) -> SmallVector<Value> { return {X[0]}; };
  return buildGeneric(B, From, To, Copy).getResult(0);
}

Value buildTable(Emitter &B, Value Empty, function_ref<Value(ValueRange)> Body) {
  int64_t Rank = cast<ShapedType>(Empty.getType()).getRank();
  auto Element = [&](ValueRange) -> SmallVector<Value> {
    auto Index = [&](int64_t Dim) -> Value { return linalg::IndexOp::create(B, Dim); };
    return {Body(map_to_vector(llvm::seq(Rank), Index))};
  };
  return buildGeneric(B, {}, {{Empty, B.getMultiDimIdentityMap(Rank)}}, Element).getResult(0);
}

Value mayNotBeFinite(Emitter &B, Value Tensor) {
  AffineMap All = B.getMultiDimIdentityMap(cast<ShapedType>(Tensor.getType()).getRank());
  Value Start = zeroLike(B, blankOf(B, RankedTensorType::get({}, getElementTypeOrSelf(Tensor))));
  auto Add = [&](ValueRange X) -> SmallVector<Value> { return {sum(B, X[1], X[0])}; };
  Value Total = buildGeneric(B, {{Tensor, All}}, {{Start, All.getSubMap({})}}, Add).getResult(0);
  Total = tensor::ExtractOp::create(B, Total, ValueRange());
  if (isComplex(Total)) {
    Value Real = complex::ReOp::create(B, Total);
    Total = sum(B, Real, complex::ImOp::create(B, Total));
  }
  Value Nothing = arith::SubFOp::create(B, Total, Total);
  return arith::CmpFOp::create(B, arith::CmpFPredicate::UNO, Nothing, Nothing);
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
  auto Flatten = [&](ArrayRef<int64_t> Group) { return buildFlatIndex(B, Group, Extents); };
  return buildTable(B, tensor::EmptyOp::create(B, Ty, Dynamic), [&](ValueRange) -> Value {
    return tensor::ExtractOp::create(B, Source, map_to_vector(Groups, Flatten));
  });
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

} // namespace mlir::kinase
