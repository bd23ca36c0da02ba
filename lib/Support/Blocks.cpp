#include "Support/Blocks.h"

#include "Support/Compat.h"
#include "Support/Functions.h"

#include "llvm/ADT/DepthFirstIterator.h"
#include "llvm/Analysis/CFG.h"
#include "llvm/Transforms/Utils/LCSSA.h"
#include "llvm/Transforms/Utils/LoopSimplify.h"

using namespace llvm;

namespace kinase {

bool hasLoops(const Function &F) {
  SmallVector<std::pair<const BasicBlock *, const BasicBlock *>> BackEdges;
  FindFunctionBackedges(F, BackEdges);
  return !BackEdges.empty();
}

ReturnInst *findReturn(Function &F) {
  SmallVector<ReturnInst *> Returns = terminatorsOf<ReturnInst>(F);
  return Returns.empty() ? nullptr : Returns.front();
}

BlockSet findLiveBlocks(Function &F) {
  BlockSet Live;
  if (ReturnInst *Return = findReturn(F))
    insertAll(Live, inverse_depth_first(Return->getParent()));
  return Live;
}

void closeLoops(Function &F, FunctionAnalysisManager &Analyses) {
  Analyses.invalidate(F, PreservedAnalyses::none());
  FunctionPassManager Passes;
  Passes.addPass(LoopSimplifyPass());
  Passes.addPass(LCSSAPass());
  Passes.run(F, Analyses);
  for (InvokeInst *Invoke : terminatorsOf<InvokeInst>(F))
    for (PHINode &Phi : make_early_inc_range(Invoke->getNormalDest()->phis()))
      if (Phi.hasConstantValue() == Invoke) {
        Phi.replaceAllUsesWith(Invoke);
        Phi.eraseFromParent();
      }
  locateCalls(F);
  Analyses.invalidate(F, PreservedAnalyses::none());
}

} // namespace kinase
