#include "Restore/Restore.h"

#include "Restore/Steps.h"

#include "llvm/IR/CFG.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/ValueHandle.h"
#include "llvm/Transforms/Scalar/ADCE.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;

namespace kinase {

BasicBlock &startOfApproach(const Loop &L) {
  BasicBlock *Start = L.getLoopPredecessor();
  while (Start->getSinglePredecessor() && Start->getSinglePredecessor()->getSingleSuccessor())
    Start = Start->getSinglePredecessor();
  return *Start;
}

void forceBranch(BasicBlock &From, const BasicBlock &To) {
  auto *Branch = cast<BranchInst>(From.getTerminator());
  Branch->setCondition(ConstantInt::getBool(From.getContext(), Branch->getSuccessor(0) == &To));
}

void dropLoopProperties(Loop &L, ArrayRef<StringRef> Names) {
  if (MDNode *Properties = L.getLoopID())
    L.setLoopID(makePostTransformationMetadata(Properties->getContext(), Properties, Names, {}));
}

/// A front end keeps its counters in memory, so this costs its code next to nothing.
static bool isLoopInRegisters(const BasicBlock &Block) {
  return isa<PHINode>(Block.front()) && is_contained(successors(&Block), &Block);
}

/// Removes what a step has cut off, and leaves the other loops as they are.
static void sweepUp(Function &F, FunctionAnalysisManager &Analyses) {
  removeUnreachableBlocks(F);
  for (BasicBlock &Block : F)
    if (Block.getSinglePredecessor())
      FoldSingleEntryPHINodes(&Block);
  Analyses.invalidate(F, PreservedAnalyses::none());
}

void restoreLoops(Function &F, FunctionAnalysisManager &Analyses) {
  SmallVector<WeakVH> Bodies;
  for (BasicBlock &Block : F)
    if (isLoopInRegisters(Block))
      Bodies.emplace_back(&Block);
  bool Changed = false;
  // The vectoriser has run first, and its scalar loop may have been unrolled.
  for (auto *Step : {reroll, devectorise, reloadCarried})
    for (Value *Body : Bodies) {
      Loop *L =
          Body ? Analyses.getResult<LoopAnalysis>(F).getLoopFor(cast<BasicBlock>(Body)) : nullptr;
      if (L && L->getNumBlocks() == 1 && L->getLoopPredecessor() && Step(*L, Analyses)) {
        sweepUp(F, Analyses);
        Changed = true;
      }
    }
  if (Changed)
    Analyses.invalidate(F, ADCEPass().run(F, Analyses));
}

} // namespace kinase
