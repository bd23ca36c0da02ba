// The pass that turns what is still abstract in derivatives into code for a GPU.
#include "Support/Bitcode.h"
#include "Target/Nvptx/Nvptx.h"
#include "Target/Nvptx/Parts.h"

#include "llvm/IR/InstIterator.h"
#include "llvm/Transforms/InstCombine/InstCombine.h"
#include "llvm/Transforms/Scalar/EarlyCSE.h"
#include "llvm/Transforms/Scalar/SROA.h"
#include "llvm/Transforms/Scalar/SimplifyCFG.h"

using namespace llvm;

namespace kinase {
namespace nvptx {

static bool callsRuntime(const Instruction &I) { return calledSymbol(I).starts_with("kinase_"); }

static bool isAbstract(const Instruction &I) {
  return isPendingSum(I) || isTake(I) || isBelow(I) || callsRuntime(I);
}

/// The inliner has had its turn by now.
static void inlineRuntime(Function &F) {
  locateCalls(F);
  for (CallBase *Call : callsIn(F, callsRuntime))
    if (Call->hasFnAttr(Attribute::AlwaysInline))
      inlineCall(*Call);
}

static void tidy(Function &F, FunctionAnalysisManager &Analyses) {
  Analyses.invalidate(F, PreservedAnalyses::none());
  FunctionPassManager Passes;
  Passes.addPass(SROAPass(SROAOptions::ModifyCFG));
  Passes.addPass(EarlyCSEPass(/*UseMemorySSA=*/true));
  Passes.addPass(InstCombinePass(InstCombineOptions().setVerifyFixpoint(false)));
  Passes.addPass(SimplifyCFGPass());
  Passes.run(F, Analyses);
}

} // namespace nvptx

PreservedAnalyses FinishKernelsPass::run(Module &M, ModuleAnalysisManager &Analyses) {
  using namespace nvptx;
  if (!tripleOf(M).isNVPTX())
    return PreservedAnalyses::all();
  FunctionAnalysisManager &OfFunctions =
      Analyses.getResult<FunctionAnalysisManagerModuleProxy>(M).getManager();
  auto FindAbstract = [&] {
    return SmallVector<Function *>(make_pointer_range(
        make_filter_range(M, [](Function &F) { return any_of(instructions(F), isAbstract); })));
  };
  SetVector<Function *> Unfinished;
  insertAll(Unfinished, FindAbstract());
  if (Unfinished.empty() && none_of(M.globals(), isDynamicShadow))
    return PreservedAnalyses::all();

  for (Function *F : Unfinished) {
    placeBoundedTapes(*F, OfFunctions);
    placeLargeShadows(*F);
    tidy(*F, OfFunctions);
  }
  for (Function *F : Unfinished)
    sizeTapes(*F, OfFunctions);
  for (Function *F : Unfinished) {
    lowerSums(*F, OfFunctions);
    unmarkStridingIndices(*F);
  }
  placeDynamicShadows(M);

  insertAll(Unfinished, FindAbstract());
  linkBitcode(M, "deviceArena");
  linkBitcode(M, "deviceBlocks");
  linkBitcode(M, "deviceThreads");
  for (Function *F : Unfinished) {
    inlineRuntime(*F);
    tidy(*F, OfFunctions);
  }
  return PreservedAnalyses::none();
}

} // namespace kinase
