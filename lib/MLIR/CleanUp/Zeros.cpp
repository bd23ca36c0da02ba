// Removing work on tensors of zeros. The sweeps make few of them, but a seed may be zero, and so
// may what a branch, a loop or another derivative returns.
//
// No value changes: 0 × x is NaN for an infinite x, and -0 + 0 is not -0, so only an operation's
// own flags allow either to be dropped. The sums of derivatives have the flag that they need.

#include "MLIR/CleanUp/Rewriting.h"

namespace mlir::kinase {

static Value zeroOf(Emitter &B, Type Ty, Zero Sign) {
  if (auto Complex = dyn_cast<ComplexType>(Ty)) {
    Value Part = zeroOf(B, Complex.getElementType(), Sign);
    return complex::CreateOp::create(B, Ty, Part, Part);
  }
  return constant(B, Ty, Sign == Zero::Negative ? -0.0 : 0.0);
}

/// What an operation gives because this operand is zero, or null if that takes computing.
static Value resultForZero(Emitter &B, OpOperand &Use) {
  using arith::FastMathFlags;
  Zero Sign = zeroIn(Use.get());
  if (Sign == Zero::None)
    return {};
  Operation *Op = Use.getOwner();
  unsigned Index = Use.getOperandNumber();
  bool IsNegative = Sign == Zero::Negative, Subtracts = isa<arith::SubFOp, complex::SubOp>(Op);
  if (isa<arith::NegFOp, complex::NegOp>(Op))
    return zeroOf(B, Use.get().getType(), IsNegative ? Zero::Positive : Zero::Negative);
  if (isa<arith::MulFOp, complex::MulOp>(Op) &&
      allows(Op, FastMathFlags::nnan | FastMathFlags::nsz))
    return Use.get();
  if ((isa<arith::AddFOp, complex::AddOp>(Op) || (Subtracts && Index == 1)) &&
      (IsNegative != Subtracts || allows(Op, FastMathFlags::nsz)))
    return Op->getOperand(1 - Index);
  return {};
}

static LogicalResult readZeros(linalg::GenericOp Op, PatternRewriter &Rewriter) {
  auto *Input = find_if(Op->getOpOperands(), [&](OpOperand &Operand) {
    return Op.isDpsInput(&Operand) && zeroIn(Operand.get()) != Zero::None &&
           isa<FloatType, ComplexType>(getElementTypeOrSelf(Operand.get())) &&
           Op.payloadUsesValueFromOperand(&Operand);
  });
  if (Input == Op->getOpOperands().end())
    return failure();
  Emitter B(Op.getLoc(), Op);
  Value Element = Op.getMatchingBlockArgument(Input);
  Rewriter.replaceAllUsesWith(Element, zeroOf(B, Element.getType(), zeroIn(Input->get())));
  for (Operation &Inner : make_early_inc_range(*Op.getBlock())) {
    for (OpOperand &Use : Inner.getOpOperands()) {
      if (Value Known = resultForZero(B, Use)) {
        Rewriter.replaceOp(&Inner, Known);
        break;
      }
    }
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
  else if (isPointwise(Op) && zeroIn(Result) != Zero::None &&
           !Op->isAncestor(Result.getDefiningOp()))
    Rewriter.replaceOp(Op, filled(B, Init, Result));
  else
    return failure();
  return success();
}

template <class OpT> static LogicalResult insertZeros(OpT Op, PatternRewriter &Rewriter) {
  if (Zero Sign = zeroIn(Op.getDest()); Sign == Zero::None || Sign != zeroIn(Op->getOperand(0)))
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
