#include "Analysis/Reductions.h"
#include "NormalForm/Terms.h"
#include "Rules/IROperations.h"

#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace kinase {

static bool isLinear(const Instruction &I, function_ref<bool(const Value *)> IsVaried) {
  if (isProduct(I))
    return !IsVaried(I.getOperand(0)) || !IsVaried(I.getOperand(1));
  if (I.getOpcode() == Instruction::FDiv)
    return !IsVaried(I.getOperand(1));
  return isa<PHINode, ReturnInst, InsertValueInst, FPExtInst, FPTruncInst, UnaryOperator>(I) ||
         is_contained({Instruction::FAdd, Instruction::FSub}, I.getOpcode());
}

bool isOnlyReturned(const Instruction &V, function_ref<bool(const Value *)> IsVaried) {
  constexpr size_t MostFollowed = 64;
  if (V.getType()->isStructTy())
    return all_of(V.users(), [&](const User *Leaf) {
      return isOnlyReturned(*cast<Instruction>(Leaf), IsVaried);
    });
  if (!V.getType()->isFPOrFPVectorTy())
    return false;
  SmallSetVector<const Value *, 8> Dependent;
  Dependent.insert(&V);
  for (size_t Next = 0; Next < Dependent.size(); Next++)
    for (const Use &U : Dependent[Next]->uses()) {
      const auto *User = cast<Instruction>(U.getUser());
      bool IsSumOfTerm = callsTerm(*User) && U.getOperandNo() < sumCountOf(*cast<CallBase>(User));
      if ((!IsSumOfTerm && !isLinear(*User, IsVaried)) || Dependent.size() > MostFollowed)
        return false;
      if (!IsSumOfTerm || !User->getType()->isStructTy())
        Dependent.insert(User);
      else if (Value *Total = receivedLeaves(U.getUser())[U.getOperandNo()])
        Dependent.insert(Total);
    }
  return IsVaried(&V);
}

} // namespace kinase
