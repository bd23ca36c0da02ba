#include "Rules/ChainRule.h"

#include "Rules/Masks.h"

#include "llvm/IR/PatternMatch.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace kinase {

Type *flagTypeFor(Type *Ty) { return CmpInst::makeCmpResultType(Ty); }

Change withFlag(IRBuilderBase &B, Change C) {
  return {C.V, C.Idle ? C.Idle : B.CreateFCmpOEQ(C.V, Constant::getNullValue(C.V->getType()))};
}

/// Whether the partial is sure to turn zero into zero.
static bool keepsZero(Partial P) {
  if (P.K == Partial::Over)
    return match(P.V, m_FiniteNonZero());
  return isa<SIToFPInst, UIToFPInst>(P.V) ||
         match(P.V, m_CombineOr(m_Finite(), m_Select(m_Value(), m_Finite(), m_Finite())));
}

static Value *createWithFlags(IRBuilderBase &B, Instruction::BinaryOps Opcode, Value *Left,
                              Value *Right, FastMathFlags Flags) {
  IRBuilderBase::FastMathFlagGuard Restore(B);
  B.setFastMathFlags(Flags);
  return B.CreateBinOp(Opcode, Left, Right);
}

static Change scale(IRBuilderBase &B, Change C, Partial P, bool Masked) {
  FastMathFlags Flags;
  Flags.setAllowContract();
  Value *Product = P.K == Partial::Over ? B.CreateFDiv(C.V, P.V)
                                        : createWithFlags(B, Instruction::FMul, C.V, P.V, Flags);
  if (Masked && !keepsZero(P))
    Product = createMask(B, withFlag(B, C).Idle, Product);
  return {Product, C.Idle};
}

Change gate(IRBuilderBase &B, Change C, Value *Condition, bool Passes) {
  auto Choose = [&](Value *Open, Value *Shut) {
    return Passes ? B.CreateSelect(Condition, Open, Shut) : B.CreateSelect(Condition, Shut, Open);
  };
  return {Choose(C.V, Constant::getNullValue(C.V->getType())),
          C.Idle ? Choose(C.Idle, ConstantInt::getTrue(C.Idle->getType())) : nullptr};
}

Change applyPartial(IRBuilderBase &B, Change C, Partial P, bool Masked) {
  switch (P.K) {
  case Partial::One:
    return C;
  case Partial::MinusOne:
    return {B.CreateFNeg(C.V), C.Idle};
  case Partial::Times:
  case Partial::Over:
    return scale(B, C, P, Masked);
  case Partial::Where:
    return gate(B, C, P.V);
  }
  llvm_unreachable("every kind of partial is handled");
}

Value *createSum(IRBuilderBase &B, Value *Left, Value *Right) {
  FastMathFlags Flags;
  Flags.setAllowContract();
  Flags.setAllowReassoc();
  return createWithFlags(B, Instruction::FAdd, Left, Right, Flags);
}

Value *flagOfSum(IRBuilderBase &B, Change Left, Change Right) {
  if (Left.Idle == Right.Idle)
    return Left.Idle;
  Value *First = withFlag(B, Left).Idle;
  return B.CreateAnd(First, withFlag(B, Right).Idle);
}

} // namespace kinase
