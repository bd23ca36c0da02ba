#include "Loops/Versioner.h"

#include "Support/Compat.h"

#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/Analysis/AliasAnalysis.h"
#include "llvm/Analysis/AssumptionCache.h"
#include "llvm/Analysis/ScalarEvolution.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Cloning.h"
#include "llvm/Transforms/Utils/LoopUtils.h"

using namespace llvm;

namespace kinase {

LoopAnalyses loopAnalysesOf(Function &F, FunctionAnalysisManager &Analyses) {
  return loopAnalyses(
      Analyses.getResult<AAManager>(F), Analyses.getResult<AssumptionAnalysis>(F),
      Analyses.getResult<DominatorTreeAnalysis>(F), Analyses.getResult<LoopAnalysis>(F),
      Analyses.getResult<ScalarEvolutionAnalysis>(F), Analyses.getResult<TargetLibraryAnalysis>(F),
      Analyses.getResult<TargetIRAnalysis>(F));
}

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

bool canCopy(const Loop &L, unsigned MostInstructions) {
  unsigned Size = 0;
  for (const BasicBlock *BB : L.blocks())
    for (const Instruction &I : *BB)
      if (++Size > MostInstructions || I.getType()->isTokenTy() || isa<CallBrInst>(I) ||
          BB->hasAddressTaken())
        return false;
  return L.isLoopSimplifyForm() && L.isSafeToClone();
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

Loop &versionLoop(Loop &L, Value *Test, LoopAnalyses &A) {
  formLCSSARecursively(L, A.DT, &A.LI, &A.SE);
  forgetNest(L, A.SE);
  BasicBlock *Fork = L.getLoopPreheader();
  BasicBlock *Preheader = SplitBlock(Fork, Fork->getTerminator(), &A.DT, &A.LI, nullptr, "version");

  ValueToValueMapTy Copies;
  SmallVector<BasicBlock *, 16> Blocks;
  Loop *Copy = cloneLoopWithPreheader(Preheader, Fork, &L, Copies, ".else", &A.LI, &A.DT, Blocks);
  remapInstructionsInBlocks(Blocks, Copies);
  ReplaceInstWithInst(Fork->getTerminator(),
                      BranchInst::Create(Preheader, cast<BasicBlock>(Copies[Preheader]), Test));
  joinExits(L, Fork, Copies, A);
  for (Loop *Version : {&L, Copy})
    for (Loop *Level : post_order(Version))
      formDedicatedExitBlocks(Level, &A.DT, &A.LI, nullptr, /*PreserveLCSSA=*/true);
  return *Copy;
}

void markAsRare(Loop &Copy) {
  Function &F = *Copy.getHeader()->getParent();
  LLVMContext &Context = F.getContext();
  MDNode *Plain = MDNode::get(Context, MDString::get(Context, "llvm.loop.disable_nonforced"));
  Copy.setLoopID(makePostTransformationMetadata(Context, nullptr, {}, Plain));
  for (BasicBlock *BB : Copy.blocks())
    BB->moveAfter(&F.back());
}

} // namespace kinase
