#include "Broadcast/Surgery.h"

#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/IR/Dominators.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Cloning.h"
#include "llvm/Transforms/Utils/Local.h"
#include "llvm/Transforms/Utils/LoopUtils.h"

using namespace llvm;

namespace kinase {

/// The most instructions that one decision to version a loop may add. A loop's size includes the
/// copies inside it, so growth does not compound with depth.
constexpr unsigned MaxCopiedInstructions = 800;

constexpr char FallbackMark[] = "kinase.loop.fallback";

void forgetNest(const Loop &L, ScalarEvolution &SE) {
  SmallVector<BasicBlock *, 4> Exits;
  L.getExitBlocks(Exits);
  const Loop *Outermost = &L;
  for (const Loop *Around = L.getParentLoop();
       Around && any_of(Exits, [&](BasicBlock *Exit) { return !Around->contains(Exit); });
       Around = Around->getParentLoop())
    Outermost = Around;
  SE.forgetLoop(Outermost);
  SE.forgetBlockAndLoopDispositions();
}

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
  Type *Ty = Last->getType();
  PHINode *Counter = PHINode::Create(Ty, 2, "count", L.getHeader()->getFirstNonPHIIt());
  Counter->addIncoming(ConstantInt::get(Ty, 0), L.getLoopPreheader());
  IRBuilder<> B(L.getLoopLatch()->getTerminator());
  Counter->addIncoming(B.CreateNUWAdd(Counter, ConstantInt::get(Ty, 1), "count.next"),
                       L.getLoopLatch());
  B.SetInsertPoint(BB.getTerminator());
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
  unsigned Size = 0;
  for (const BasicBlock *BB : L.blocks())
    for (const Instruction &I : *BB) {
      const auto *Call = dyn_cast<CallBase>(&I);
      if (++Size * Copies > MaxCopiedInstructions || I.getType()->isTokenTy() ||
          isa<CallBrInst>(I) || (Call && Call->isConvergent()) || BB->hasAddressTaken())
        return false;
    }
  return L.isSafeToClone() && !isInFallback(L);
}

/// Lets the blocks that follow `L` follow its copy too. `Fork` chooses between the two.
static void joinExits(const Loop &L, BasicBlock *Fork, ValueToValueMapTy &Copies, LoopAnalyses &A) {
  SmallVector<BasicBlock *, 4> Exits;
  L.getUniqueExitBlocks(Exits);
  for (BasicBlock *Exit : Exits)
    for (PHINode &Phi : Exit->phis()) {
      A.SE.forgetValue(&Phi);
      for (unsigned I : seq(Phi.getNumIncomingValues())) {
        Value *Copy = Copies.lookup(Phi.getIncomingValue(I));
        Phi.addIncoming(Copy ? Copy : Phi.getIncomingValue(I),
                        cast<BasicBlock>(Copies[Phi.getIncomingBlock(I)]));
      }
    }
  for (BasicBlock *BB : L.blocks())
    for (DomTreeNode *Child : to_vector(A.DT[BB]->children()))
      if (!L.contains(Child->getBlock()))
        A.DT.changeImmediateDominator(Child, A.DT[Fork]);
}

Loop &versionLoop(Loop &L, Value *Condition, LoopAnalyses &A) {
  formLCSSARecursively(L, A.DT, &A.LI, &A.SE);
  forgetNest(L, A.SE);
  BasicBlock *Fork = L.getLoopPreheader();
  BasicBlock *Preheader = SplitBlock(Fork, Fork->getTerminator(), &A.DT, &A.LI, nullptr, "version");

  ValueToValueMapTy Copies;
  SmallVector<BasicBlock *, 16> Blocks;
  Loop *Copy = cloneLoopWithPreheader(Preheader, Fork, &L, Copies, ".else", &A.LI, &A.DT, Blocks);
  remapInstructionsInBlocks(Blocks, Copies);
  ReplaceInstWithInst(
      Fork->getTerminator(),
      BranchInst::Create(Preheader, cast<BasicBlock>(Copies[Preheader]), Condition));
  joinExits(L, Fork, Copies, A);
  for (Loop *Version : {&L, Copy})
    for (Loop *Level : post_order(Version))
      formDedicatedExitBlocks(Level, &A.DT, &A.LI, nullptr, /*PreserveLCSSA=*/true);
  return *Copy;
}

void markAsFallback(Loop &L) { addStringMetadataToLoop(&L, FallbackMark, 1); }

bool isInFallback(const Loop &L) {
  return getBooleanLoopAttribute(&L, FallbackMark) ||
         (L.getParentLoop() && isInFallback(*L.getParentLoop()));
}

} // namespace kinase
