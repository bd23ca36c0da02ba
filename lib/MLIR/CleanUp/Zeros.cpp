// Removing work on tensors of zeros. The sweeps make few of them, but a seed may be zero, and so
// may what a branch, a loop or another derivative returns.

#include "MLIR/CleanUp/Rewriting.h"

namespace mlir::kinase {

static bool excludesNaN(Operation *Op) {
  return bitEnumContainsAll(
      cast<arith::ArithFastMathInterface>(Op).getFastMathFlagsAttr().getValue(),
      arith::FastMathFlags::nnan);
}

/// What an operation gives if this operand is zero, or null if that takes computing.
static Value resultForZero(OpOperand &Use) {
  Operation *Op = Use.getOwner();
  unsigned Index = Use.getOperandNumber();
  if (isa<arith::NegFOp, complex::NegOp, complex::ConjOp>(Op) ||
      (isa<arith::MulFOp, complex::MulOp>(Op) && excludesNaN(Op)))
    return Use.get();
  if (isa<arith::AddFOp, complex::AddOp>(Op) || (isa<arith::SubFOp, complex::SubOp>(Op) && Index))
    return Op->getOperand(1 - Index);
  return {};
}

static LogicalResult readZeros(linalg::GenericOp Op, PatternRewriter &Rewriter) {
  auto *Input = find_if(Op->getOpOperands(), [&](OpOperand &Operand) {
    return Op.isDpsInput(&Operand) && isZero(Operand.get()) &&
           Op.payloadUsesValueFromOperand(&Operand);
  });
  if (Input == Op->getOpOperands().end())
    return failure();
  Emitter B(Op.getLoc(), Op);
  Value Element = Op.getMatchingBlockArgument(Input), Zero = zeroLike(B, Element);
  Rewriter.replaceAllUsesWith(Element, Zero);
  for (Operation &Inner : make_early_inc_range(*Op.getBlock())) {
    auto *Use = find_if(Inner.getOpOperands(), [&](OpOperand &U) { return U.get() == Zero; });
    if (Value Known = Use != Inner.getOpOperands().end() ? resultForZero(*Use) : Value())
      Rewriter.replaceOp(&Inner, Known);
  }
  return success();
}

/// Removes a sum with no terms, and turns a generic that yields zero into a fill.
static LogicalResult writeZeros(linalg::GenericOp Op, PatternRewriter &Rewriter) {
  if (Op.getNumResults() != 1 || !isPure(Op))
    return failure();
  Value Result = yielded(Op, 0), Init = Op.getOutputs()[0];
  Emitter B(Op.getLoc(), Op);
  if (Result == Op.getRegionOutputArgs()[0])
    Rewriter.replaceOp(Op, Init);
  else if (isPointwise(Op) && isZero(Result) && !Op->isAncestor(Result.getDefiningOp()))
    Rewriter.replaceOp(Op, filled(B, Init, Result));
  else
    return failure();
  return success();
}

template <class OpT> static LogicalResult insertZeros(OpT Op, PatternRewriter &Rewriter) {
  if (!isZero(Op->getOperand(0)) || !isZero(Op.getDest()))
    return failure();
  Rewriter.replaceOp(Op, Op.getDest());
  return success();
}

LogicalResult removeZeros(ModuleOp Module) {
  return rewrite(Module, [](RewritePatternSet &Set) {
    Set.add(readZeros).add(writeZeros);
    Set.add(insertZeros<tensor::InsertOp>).add(insertZeros<tensor::InsertSliceOp>);
    // These see a fill through reshapes, slices and reads of an element.
    linalg::FillOp::getCanonicalizationPatterns(Set, Set.getContext());
    linalg::populateSwapExtractSliceWithFillPatterns(Set);
  });
}

} // namespace mlir::kinase
