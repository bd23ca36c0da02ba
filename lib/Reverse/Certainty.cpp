#include "Reverse/Certainty.h"

#include "Canonicalize/ControlFlow.h"
#include "Core/Intrinsics.h"
#include "Core/Threads.h"
#include "Rules/IROperations.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/PostDominators.h"
#include "llvm/IR/Dominators.h"

using namespace llvm;

namespace kinase {

namespace {

/// The blocks and edges at which a value is used for certain, once they are reached.
struct Places {
  SmallPtrSet<const BasicBlock *, 4> Blocks;
  SmallDenseSet<std::pair<const BasicBlock *, const BasicBlock *>, 4> Edges;
};

} // namespace

/// Whether each path from the definition to the return, or to the next definition, meets a use.
static bool isAlwaysMet(const Places &Uses, const BasicBlock &Start, const BlockSet &Live,
                        const PostDominatorTree &PostDominators) {
  constexpr size_t MostBlocks = 32;
  if (any_of(Uses.Blocks,
             [&](const BasicBlock *Use) { return PostDominators.dominates(Use, &Start); }))
    return true;
  SmallSetVector<const BasicBlock *, 8> Reached;
  Reached.insert(&Start);
  for (size_t Next = 0; Next < Reached.size(); Next++) {
    if (Next == MostBlocks || isa<ReturnInst>(Reached[Next]->getTerminator()))
      return false;
    for (const BasicBlock *To : successors(Reached[Next])) {
      if (!Live.contains(To) || Uses.Edges.contains({Reached[Next], To}) ||
          Uses.Blocks.contains(To))
        continue;
      if (To == &Start)
        return false;
      Reached.insert(To);
    }
  }
  return true;
}

DenseSet<const Value *> findAlwaysUsed(const FunctionFacts &Facts, ArrayRef<Instruction *> Order) {
  PostDominatorTree PostDominators(*Facts.F);
  DominatorTree Dominators(*Facts.F);
  BlockSet Live = findLiveBlocks(*Facts.F);
  DenseSet<const Value *> Certain;
  for (Instruction *I : reverse(Order)) {
    if (!Facts[I].Carried.hasFloat())
      continue;
    Places Uses;
    for (const Use &U : I->uses()) {
      const auto *User = cast<Instruction>(U.getUser());
      const auto *Phi = dyn_cast<PHINode>(User);
      bool Ends =
          isa<StoreInst, AtomicRMWInst, ReturnInst, InsertValueInst>(User) || Facts[User].Callee;
      bool MayDrop = choosesOperand(*User) || User->isBitwiseLogicOp() || isExchange(*User) ||
                     (isGraft(*User) && U.getOperandNo() == 0);
      if (Phi && Dominators.dominates(Phi->getParent(), Phi->getIncomingBlock(U)))
        Uses.Blocks.insert(Phi->getIncomingBlock(U));
      else if (!Ends && (!Certain.contains(User) || MayDrop))
        continue;
      else if (!Phi)
        Uses.Blocks.insert(User->getParent());
      else if (Phi->getNumIncomingValues() == 1 || Phi->getIncomingBlock(U)->getSingleSuccessor())
        Uses.Blocks.insert(Phi->getIncomingBlock(U));
      else
        Uses.Edges.insert({Phi->getIncomingBlock(U), Phi->getParent()});
    }
    if (isAlwaysMet(Uses, *I->getParent(), Live, PostDominators))
      Certain.insert(I);
  }
  return Certain;
}

} // namespace kinase
