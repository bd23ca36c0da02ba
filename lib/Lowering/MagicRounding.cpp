// `(x + 0x1.8p52) - 0x1.8p52` rounds x to a whole number, because the sum has no bits left for a
// fraction. Its derivative is 0, where the rules for addition would give 1. Vectorised sines and
// exponentials reduce their argument this way, and would be wholly wrong.

#include "Core/Intrinsics.h"
#include "Lowering/Families.h"
#include "Lowering/Rewrite.h"
#include "Support/Functions.h"

#include "llvm/IR/PatternMatch.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace kinase::lowering {
namespace {

/// A magic number that is added, or subtracted.
struct Shift {
  Value *Amount;
  bool Subtracts;
};

} // namespace

/// Whether `V` is plus or minus 1 or 1.5 times the power of two at which floats are 1 apart.
static bool isMagic(Value *V) {
  auto Magic = m_CheckedFp([](const APFloat &C) {
    int Precision = APFloat::semanticsPrecision(C.getSemantics());
    APFloat Scaled = scalbn(abs(C), 1 - Precision, APFloat::rmNearestTiesToEven);
    return Scaled.isExactlyValue(1) || Scaled.isExactlyValue(1.5);
  });
  return match(V, Magic) || match(V, m_CopySign(Magic, m_Value())) ||
         match(V, m_Select(m_Value(), Magic, Magic));
}

/// Matches `Rest + Magic` or `Rest - Magic`.
static std::optional<Shift> matchShift(Value *V, Value *&Rest) {
  Value *Amount;
  if (match(V, m_FSub(m_Value(Rest), m_Value(Amount))) && isMagic(Amount))
    return Shift{Amount, true};
  if (!match(V, m_FAdd(m_Value(Rest), m_Value(Amount))))
    return std::nullopt;
  if (isMagic(Rest))
    std::swap(Rest, Amount);
  return isMagic(Amount) ? std::optional(Shift{Amount, false}) : std::nullopt;
}

/// The first shift may also be fused with a product.
static std::optional<Shift> matchFirstShift(Value *V) {
  Value *Amount, *Rest;
  if (match(V, m_CombineOr(m_Intrinsic<Intrinsic::fmuladd>(m_Value(), m_Value(), m_Value(Amount)),
                           m_Intrinsic<Intrinsic::fma>(m_Value(), m_Value(), m_Value(Amount)))))
    return Shift{Amount, false};
  return matchShift(V, Rest);
}

static bool cancel(Shift First, Shift Second) {
  if (First.Subtracts != Second.Subtracts)
    return First.Amount == Second.Amount;
  const APFloat *A, *B;
  return match(First.Amount, m_APFloat(A)) && match(Second.Amount, m_APFloat(B)) && *A == -*B;
}

/// What a load reads from the store just before it, even if the variable is volatile.
static Value *findStoredValue(LoadInst &Load) {
  unsigned Budget = 16;
  for (Instruction *I = Load.getPrevNode(); I && Budget--; I = I->getPrevNode()) {
    auto *Store = dyn_cast<StoreInst>(I);
    if (Store && Store->getPointerOperand() == Load.getPointerOperand())
      return Store->getValueOperand();
    if (I->mayWriteToMemory() && !isa<LoadInst>(I))
      break;
  }
  return nullptr;
}

/// Looks through what keeps the optimiser from cancelling the two shifts, and through the casts
/// that come of reading the sum's bits as an integer.
static Value *stripBarriers(Value *V) {
  Value *Source = V;
  for (unsigned Budget = 8; Budget--;) {
    Value *Next = nullptr;
    if (auto *Load = dyn_cast<LoadInst>(Source))
      Next = findStoredValue(*Load);
    else
      match(Source, m_CombineOr(m_BitCast(m_Value(Next)),
                                m_Intrinsic<Intrinsic::arithmetic_fence>(m_Value(Next))));
    if (!Next)
      break;
    Source = Next;
  }
  return Source->getType() == V->getType() ? Source : V;
}

bool lowerMagicRounding(Instruction &I) {
  Value *Sum;
  std::optional<Shift> Second = matchShift(&I, Sum);
  std::optional<Shift> First = Second ? matchFirstShift(stripBarriers(Sum)) : std::nullopt;
  if (!First || !cancel(*First, *Second) || all_of(I.users(), [](User *U) { return isDetach(*U); }))
    return false;
  wrapUses(I, [&](IRBuilderBase &B) { return createDetach(B, &I); });
  return true;
}

/// Eigen subtracts a multiple of pi/2 in fixed-point arithmetic, for the sine of a large float.
bool lowerRangeReduction(CallBase &Call) {
  if (Call.getCalledOperand()->getName() != "_ZN5Eigen8internal16trig_reduce_hugeEfPi")
    return false;
  Rewrite R(Call);
  R.graft(R.operand(0));
  return true;
}

} // namespace kinase::lowering
