#include "Broadcast/Surgery.h"

#include "Support/Calls.h"
#include "Support/Marks.h"

#include "llvm/IR/Dominators.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Local.h"
#include "llvm/Transforms/Utils/LoopUtils.h"

using namespace llvm;

namespace kinase {

/// The most instructions that one decision to version a loop may add. A loop's size includes the
/// copies inside it, so growth does not compound with depth.
constexpr unsigned MaxCopiedInstructions = 800;

void dedicateExits(Loop &L, LoopAnalyses &A) {
  for (Loop *Level = &L; Level; Level = Level->getParentLoop())
    formDedicatedExitBlocks(Level, &A.DT, &A.LI, nullptr, /*PreserveLCSSA=*/false);
}

void setExit(BasicBlock &BB, const Loop &L, Outcome Exit) {
  auto *Branch = cast<BranchInst>(BB.getTerminator());
  if (exitOutcome(BB, L)->IsTrue != Exit.IsTrue)
    Branch->swapSuccessors();
  Branch->setCondition(Exit.Condition);
}

PHINode *setCountedExit(BasicBlock &BB, const Loop &L, Value *Last) {
  PHINode *Counter = createCounter(L, Last->getType(), "count");
  IRBuilder<> B(BB.getTerminator());
  setExit(BB, L, {B.CreateICmpEQ(Counter, Last, "done"), true});
  return Counter;
}

/// Records that `Header`, the blocks of `Inner` and `Latch` now form a loop.
static Loop &registerOuterLoop(Loop &Inner, BasicBlock *Header, BasicBlock *Latch, LoopInfo &LI) {
  Loop *Outer = LI.AllocateLoop();
  if (Loop *Parent = Inner.getParentLoop())
    Parent->replaceChildLoopWith(&Inner, Outer);
  else
    LI.changeTopLevelLoop(&Inner, Outer);
  Outer->addChildLoop(&Inner);
  Outer->addBlockEntry(Header);
  LI.changeLoopFor(Header, Outer);
  for (BasicBlock *BB : Inner.blocks())
    Outer->addBlockEntry(BB);
  Outer->addBasicBlockToLoop(Latch, LI);
  return *Outer;
}

Loop &wrapInLoop(Loop &L, ArrayRef<Value *> Carried, LoopAnalyses &A) {
  forgetNest(L, A.SE);
  BasicBlock *Preheader = L.getLoopPreheader(), *InnerLatch = L.getLoopLatch();
  Instruction *InnerBranch = InnerLatch->getTerminator();
  BasicBlock *Exit = InnerBranch->getSuccessor(exitOutcome(*InnerLatch, L)->IsTrue ? 0 : 1);

  BasicBlock *Header =
      SplitBlock(Preheader, Preheader->getTerminator(), &A.DT, &A.LI, nullptr, "nest");
  BasicBlock *Latch = BasicBlock::Create(Header->getContext(), "nest.latch", Header->getParent(),
                                         InnerLatch->getNextNode());
  IRBuilder<> B(Latch);
  B.CreateCondBr(B.getTrue(), Exit, Header)->setDebugLoc(InnerBranch->getDebugLoc());
  InnerBranch->replaceSuccessorWith(Exit, Latch);
  Exit->replacePhiUsesWith(InnerLatch, Latch);
  A.DT.applyUpdates({{DominatorTree::Insert, InnerLatch, Latch},
                     {DominatorTree::Insert, Latch, Exit},
                     {DominatorTree::Insert, Latch, Header},
                     {DominatorTree::Delete, InnerLatch, Exit}});

  B.SetInsertPoint(Header->getTerminator());
  for (auto [Phi, Again] : zip_equal(L.getHeader()->phis(), Carried)) {
    PHINode *Start = B.CreatePHI(Phi.getType(), 2, Phi.getName());
    Start->addIncoming(Phi.getIncomingValueForBlock(Header), Preheader);
    Start->addIncoming(Again, Latch);
    Phi.setIncomingValueForBlock(Header, Start);
  }
  Loop &Outer = registerOuterLoop(L, Header, Latch, A.LI);
  dedicateExits(L, A);
  return Outer;
}

void tidyNest(Loop &L, LoopAnalyses &A) {
  forgetNest(L, A.SE);
  SmallVector<Loop *, 4> Nest = L.getLoopsInPreorder();
  for (Loop *Level : Nest)
    for (PHINode &Phi : make_early_inc_range(Level->getHeader()->phis()))
      if (Value *Only = Phi.hasConstantValue(); Only && A.DT.dominates(Only, &Phi)) {
        Phi.replaceAllUsesWith(Only);
        Phi.eraseFromParent();
      }

  SmallVector<WeakTrackingVH, 16> Unused;
  for (BasicBlock *BB : L.blocks())
    for (Instruction &I : *BB)
      if (I.use_empty() && I.getType()->isIntOrPtrTy())
        Unused.push_back(&I);
  RecursivelyDeleteTriviallyDeadInstructionsPermissive(Unused);
  for (Loop *Level : Nest)
    DeleteDeadPHIs(Level->getHeader());
}

bool canVersion(const Loop &L, unsigned Copies) {
  return canCopy(L, MaxCopiedInstructions / Copies) && !isInFallback(L) &&
         none_of(L.blocks(), [&](BasicBlock *BB) { return any_of(*BB, isConvergent); });
}

void markAsFallback(Loop &L) { addStringMetadataToLoop(&L, marks::FallbackLoop.str().c_str(), 1); }

bool isInFallback(const Loop &L) {
  return getBooleanLoopAttribute(&L, marks::FallbackLoop) ||
         (L.getParentLoop() && isInFallback(*L.getParentLoop()));
}

} // namespace kinase
