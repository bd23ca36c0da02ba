#include "MLIR/Normalize/Forms.h"
#include "MLIR/Support/Generics.h"

#include "mlir/Dialect/Vector/Transforms/LoweringPatterns.h"
#include "mlir/Transforms/WalkPatternRewriteDriver.h"

namespace mlir::kinase {

/// The tiles of a `linalg.pack` or a `linalg.unpack`.
template <class OpT> static SmallVector<Value> tilesOf(Emitter &B, OpT Op) {
  return getValueOrCreateConstantIndexOp(B, B.getLoc(), Op.getMixedTiles());
}

/// Upstream's lowering of these two takes only tiles of static size.
static Value packByElement(Emitter &B, linalg::PackOp Op) {
  SmallVector<Value> Tiles = tilesOf(B, Op);
  return buildTable(B, Op.getDest(), [&](ValueRange Packed) -> Value {
    SmallVector<Value> At = Packed.drop_back(Tiles.size());
    if (!Op.getOuterDimsPerm().empty())
      applyPermutationToVector(At, invertPermutationVector(Op.getOuterDimsPerm()));
    Value Inside = constant(B, B.getI1Type(), 1);
    for (auto [Dim, Tile, Inner] :
         zip_equal(Op.getInnerDimsPos(), Tiles, Packed.take_back(Tiles.size()))) {
      Value Index = arith::AddIOp::create(B, arith::MulIOp::create(B, At[Dim], Tile), Inner);
      Value Fits = arith::CmpIOp::create(B, arith::CmpIPredicate::ult, Index,
                                         tensor::DimOp::create(B, Op.getSource(), Dim));
      At[Dim] = arith::SelectOp::create(B, Fits, Index, indexConstant(B, 0));
      Inside = arith::AndIOp::create(B, Inside, Fits);
    }
    Value Element = tensor::ExtractOp::create(B, Op.getSource(), At);
    if (Value Padding = Op.getPaddingValue())
      return arith::SelectOp::create(B, Inside, Element, Padding);
    return Element;
  });
}

static Value unpackByElement(Emitter &B, linalg::UnPackOp Op) {
  SmallVector<Value> Tiles = tilesOf(B, Op);
  return buildTable(B, Op.getDest(), [&](ValueRange Plain) -> Value {
    SmallVector<Value> Outer = Plain, Inner;
    for (auto [Dim, Tile] : zip_equal(Op.getInnerDimsPos(), Tiles)) {
      Outer[Dim] = arith::DivUIOp::create(B, Plain[Dim], Tile);
      Inner.push_back(arith::RemUIOp::create(B, Plain[Dim], Tile));
    }
    if (!Op.getOuterDimsPerm().empty())
      applyPermutationToVector(Outer, Op.getOuterDimsPerm());
    return tensor::ExtractOp::create(B, Op.getSource(), join(Outer, Inner));
  });
}

static void lowerPacking(Operation *Op) {
  if (!isa<linalg::PackOp, linalg::UnPackOp>(Op) || !isTensor(Op->getOperand(0)))
    return;
  IRRewriter Rewriter(Op);
  Emitter B(Op->getLoc(), Op);
  if (auto Pack = dyn_cast<linalg::PackOp>(Op)) {
    // Upstream would make up a zero, and has none for complex numbers.
    if (Type Element = getElementTypeOrSelf(Pack.getSource());
        !Pack.getPaddingValue() && isa<ComplexType>(Element))
      Pack.getPaddingValueMutable().assign(blankOf(B, Element));
    if (!ShapedType::isStaticShape(Pack.getStaticInnerTiles()) ||
        failed(linalg::lowerPack(Rewriter, Pack, false)))
      Rewriter.replaceOp(Op, packByElement(B, Pack));
    return;
  }
  auto Unpack = cast<linalg::UnPackOp>(Op);
  if (!ShapedType::isStaticShape(Unpack.getStaticInnerTiles()) ||
      failed(linalg::lowerUnPack(Rewriter, Unpack, false)))
    Rewriter.replaceOp(Op, unpackByElement(B, Unpack));
}

/// One condition chooses between whole tensors, which need not have the same sizes.
static void lowerChoice(Operation *Op) {
  auto Select = dyn_cast<arith::SelectOp>(Op);
  if (!Select || !isTensor(Select) || isTensor(Select.getCondition()))
    return;
  auto Yield = [](Value V) {
    return [V](OpBuilder &B, Location Where) { scf::YieldOp::create(B, Where, V); };
  };
  IRRewriter(Op).replaceOpWithNewOp<scf::IfOp>(
      Op, Select.getCondition(), Yield(Select.getTrueValue()), Yield(Select.getFalseValue()));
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

/// Upstream folds a write of all that was read to the tensor that was read, whatever the masks. A
/// choice by the mask between the two changes no value, and hides the one from the other.
static void repeatMask(VectorTransferOpInterface Op) {
  Value Mask = Op.getMask(), Lanes = Op.getVector();
  if (!Mask || !isTensor(Op.getBase()) || !Op.getPermutationMap().isIdentity())
    return;
  auto Repeats = [&](Operation *Other) {
    return isa_and_present<arith::SelectOp>(Other) && Other->getOperand(0) == Mask;
  };
  Emitter B(Op.getLoc(), Op);
  if (auto Write = dyn_cast<vector::TransferWriteOp>(*Op)) {
    if (!Repeats(Lanes.getDefiningOp()))
      Write.getValueToStoreMutable().set(
          arith::SelectOp::create(B, Mask, Lanes, zeroLike(B, Lanes)));
  } else if (!all_of(Lanes.getUsers(), Repeats)) {
    B.setInsertionPointAfter(Op);
    Value Padding = vector::BroadcastOp::create(B, Lanes.getType(),
                                                cast<vector::TransferReadOp>(*Op).getPadding());
    auto Choice = arith::SelectOp::create(B, Mask, Lanes, Padding);
    Lanes.replaceAllUsesExcept(Choice, Choice);
  }
}

/// Upstream counts iterations in the type of the counter, which the distance may overflow.
static void widenCounter(scf::ForOp Loop) {
  Value Counter = Loop.getInductionVar();
  auto Narrow = dyn_cast<IntegerType>(Counter.getType());
  if (!Narrow || Narrow.getWidth() >= 64 || Loop.getUnsignedCmp())
    return;
  Emitter B(Loop.getLoc(), Loop);
  for (OpOperand &Bound : Loop->getOpOperands().take_front(Loop.getNumControlOperands()))
    Bound.set(arith::IndexCastOp::create(B, B.getIndexType(), Bound.get()));
  Counter.setType(B.getIndexType());
  B.setInsertionPointToStart(Loop.getBody());
  auto Back = arith::IndexCastOp::create(B, Narrow, Counter);
  Counter.replaceAllUsesExcept(Back, Back);
}

void lowerBeforeFolding(Operation *Root) {
  Root->walk(widenCounter);
  Root->walk(lowerPacking);
  SmallVector<Operation *> Masks;
  Root->walk([&](vector::MaskOp Op) { Masks.push_back(Op); });
  RewritePatternSet Patterns(Root->getContext());
  vector::populateVectorMaskLoweringPatternsForSideEffectingOps(Patterns);
  vector::MaskOp::getCanonicalizationPatterns(Patterns, Root->getContext());
  (void)applyOpPatternsGreedily(
      Masks, std::move(Patterns),
      GreedyRewriteConfig().setStrictness(GreedyRewriteStrictness::ExistingOps));
  Root->walk(repeatMask);
}

void generalize(Operation *Root) {
  lowerBeforeFolding(Root);
  Root->walk(lowerChoice);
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
