#include "NormalForm/PackedMembers.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Support/KnownBits.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace kinase {

/// The value that is `Width` bits of `Word` from `Offset` on, if there is one.
static Value *memberAt(Value *Word, uint64_t Offset, unsigned Width, const DataLayout &DL) {
  auto KnownIn = [&](Value *V) { return computeKnownBits(V, DL).extractBits(Width, Offset); };
  constexpr unsigned MostSteps = 16;
  for (unsigned Step = 0; Step < MostSteps; Step++) {
    if (Offset + Width > Word->getType()->getIntegerBitWidth())
      return nullptr;
    if (Word->getType()->isIntegerTy(Width))
      return Word;
    if (KnownBits Known = KnownIn(Word); Known.isConstant())
      return ConstantInt::get(Word->getContext(), Known.getConstant());
    Value *Left = nullptr, *Right = nullptr;
    uint64_t Amount = 0;
    if (match(Word, m_LShr(m_Value(Left), m_ConstantInt(Amount))))
      Offset += Amount;
    else if (match(Word, m_Shl(m_Value(Left), m_ConstantInt(Amount))) && Amount <= Offset)
      Offset -= Amount;
    else if (match(Word, m_Or(m_Value(Left), m_Value(Right))))
      Left = KnownIn(Right).isZero() ? Left : KnownIn(Left).isZero() ? Right : nullptr;
    else if (match(Word, m_And(m_Value(Left), m_Value(Right))))
      Left = KnownIn(Right).isAllOnes() ? Left : nullptr;
    else if (!match(Word, m_ZExt(m_Value(Left))))
      return nullptr;
    if (!Left)
      return nullptr;
    Word = Left;
  }
  return nullptr;
}

bool forwardPackedMembers(Function &F) {
  bool Changed = false;
  for (Instruction &I : make_early_inc_range(instructions(F))) {
    if (!isa<TruncInst>(I) || !I.getType()->isIntegerTy() || !isa<BinaryOperator>(I.getOperand(0)))
      continue;
    if (Value *Member =
            memberAt(I.getOperand(0), 0, I.getType()->getIntegerBitWidth(), F.getDataLayout())) {
      I.replaceAllUsesWith(Member);
      I.eraseFromParent();
      Changed = true;
    }
  }
  return Changed;
}

} // namespace kinase
