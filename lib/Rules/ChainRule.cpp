#include "Rules/ChainRule.h"

#include "llvm/IR/PatternMatch.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace kinase {

/// Makes the partial zero where it would spoil a zero. It stays wherever it is harmless, as a
/// change that is zero may well have a derivative that is not.
static Value *guard(IRBuilderBase &B, Value *Change, Partial P) {
  Type *Ty = P.V->getType();
  if (match(P.V, m_FiniteNonZero()) || match(Change, m_FiniteNonZero()))
    return P.V;
  Constant *Zero = Constant::getNullValue(Ty);
  Value *Spoils = P.K == Partial::Over
                      ? B.CreateFCmpUEQ(P.V, Zero)
                      : B.CreateFCmpUEQ(B.CreateUnaryIntrinsic(Intrinsic::fabs, P.V),
                                        ConstantFP::getInfinity(Ty));
  Value *Harmless = P.K == Partial::Over ? ConstantFP::getInfinity(Ty) : Zero;
  return B.CreateSelect(B.CreateAnd(B.CreateFCmpOEQ(Change, Zero), Spoils), Harmless, P.V);
}

static Value *createWithFlags(IRBuilderBase &B, Instruction::BinaryOps Opcode, Value *Left,
                              Value *Right, FastMathFlags Flags) {
  IRBuilderBase::FastMathFlagGuard Restore(B);
  B.setFastMathFlags(Flags);
  return B.CreateBinOp(Opcode, Left, Right);
}

Value *applyPartial(IRBuilderBase &B, Value *Change, Partial P, bool Guard) {
  FastMathFlags Flags;
  Flags.setAllowContract();
  switch (P.K) {
  case Partial::One:
    return Change;
  case Partial::MinusOne:
    return B.CreateFNeg(Change);
  case Partial::Times:
    return createWithFlags(B, Instruction::FMul, Change, Guard ? guard(B, Change, P) : P.V, Flags);
  case Partial::Over:
    return B.CreateFDiv(Change, Guard ? guard(B, Change, P) : P.V);
  case Partial::Where:
    return B.CreateSelect(P.V, Change, Constant::getNullValue(Change->getType()));
  }
  llvm_unreachable("every kind of partial is handled");
}

Value *createSum(IRBuilderBase &B, Value *Left, Value *Right) {
  FastMathFlags Flags;
  Flags.setAllowContract();
  Flags.setAllowReassoc();
  return createWithFlags(B, Instruction::FAdd, Left, Right, Flags);
}

} // namespace kinase
