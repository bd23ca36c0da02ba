#include "Analysis/Reductions.h"
#include "NormalForm/Terms.h"
#include "Rules/IROperations.h"

#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace kinase {

static bool passesSumOn(const Instruction &I, const SumChain &Chain) {
  auto Holds = [&](unsigned Index) {
    return Chain.contains(dyn_cast<Instruction>(I.getOperand(Index)));
  };
  if (const auto *Call = dyn_cast<IntrinsicInst>(&I))
    return Call->getIntrinsicID() == Intrinsic::fmuladd && !Holds(0) && !Holds(1);
  switch (I.getOpcode()) {
  case Instruction::FAdd:
    return Holds(0) != Holds(1);
  case Instruction::FSub:
    return !Holds(1);
  case Instruction::Select:
    return Holds(1) && Holds(2);
  case Instruction::PHI:
    return all_of(seq(I.getNumOperands()), Holds);
  default:
    return false;
  }
}

SumChain findSum(PHINode &Phi, const Loop &L) {
  if (!Phi.getType()->isFPOrFPVectorTy() || !L.getLoopLatch())
    return {};
  Value *Last = Phi.getIncomingValueForBlock(L.getLoopLatch());
  SumChain Chain;
  Chain.insert(&Phi);
  for (size_t Next = 0; Next < Chain.size(); Next++)
    for (User *U : Chain[Next]->users()) {
      auto *I = cast<Instruction>(U);
      if (L.contains(I))
        Chain.insert(I);
      else if (Chain[Next] != Last)
        return {};
    }
  bool IsSum = Chain.contains(dyn_cast<Instruction>(Last)) &&
               all_of(drop_begin(Chain), [&](Instruction *I) { return passesSumOn(*I, Chain); });
  return IsSum ? Chain : SumChain();
}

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
