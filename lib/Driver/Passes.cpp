#include "Driver/Passes.h"

#include "Broadcast/Passes.h"
#include "Differentiate/OptimisedInput.h"
#include "Driver/Printers.h"
#include "Driver/Tails.h"
#include "Driver/WholeProgram.h"
#include "Requests/Requests.h"
#include "Support/EnzymeFlags.h"
#include "Target/Nvptx/Nvptx.h"

#include "llvm/Passes/PassBuilder.h"

using namespace llvm;

namespace kinase {

namespace {
/// Runs a function, which says whether it has changed the module, at every level of optimisation.
struct KinasePass : PassInfoMixin<KinasePass> {
  using Body = std::function<bool(Module &, ModuleAnalysisManager &, FunctionAnalysisManager &)>;
  explicit KinasePass(Body Run) : Run(std::move(Run)) {}
  static bool isRequired() { return true; }

  PreservedAnalyses run(Module &M, ModuleAnalysisManager &Analyses) const {
    flags::reportRefused(M.getContext());
    auto &OfFunctions = Analyses.getResult<FunctionAnalysisManagerModuleProxy>(M).getManager();
    return Run(M, Analyses, OfFunctions) ? PreservedAnalyses::none() : PreservedAnalyses::all();
  }

  Body Run;
};
} // namespace

static bool runAnywhere(Module &M, ModuleAnalysisManager &Analyses,
                        FunctionAnalysisManager &OfFunctions) {
  if (!usesInterface(M))
    return false;
  if (looksOptimised(M))
    for_each(M, noteTestsForConstants);
  replaceRequests(M, OfFunctions, /*Pristine=*/false);
  Analyses.invalidate(M, PreservedAnalyses::none());
  FinishKernelsPass::run(M, Analyses);
  return true;
}

/// The linker's own pipeline expects code that has been simplified.
static KinasePass createLinkTimePass(PassBuilder &Builder, OptimizationLevel Level) {
  return KinasePass([&Builder, Level](Module &M, auto &Analyses, auto &OfFunctions) {
    if (!replaceInWholeProgram(M, OfFunctions))
      return false;
    Analyses.invalidate(M, PreservedAnalyses::none());
    if (Level != OptimizationLevel::O0)
      Builder.buildModuleSimplificationPipeline(Level, ThinOrFullLTOPhase::None).run(M, Analyses);
    FinishKernelsPass::run(M, Analyses);
    return true;
  });
}

static bool parseModulePass(StringRef Name, ModulePassManager &Passes,
                            ArrayRef<PassBuilder::PipelineElement>) {
  FunctionPassManager OnFunctions;
  // The last stands where registrations are still in time, and that is the best place for all.
  if (Name == "kinase" || Name == "enzyme" || Name == "preserve-nvvm")
    Passes.addPass(KinasePass(runAnywhere));
  else if (const Printer *Found = findPrinter(Name))
    Passes.addPass(KinasePass([Found](Module &M, auto &, auto &OfFunctions) {
      runPrinter(*Found, M, OfFunctions);
      return false;
    }));
  else if (parseLoopPass(Name, OnFunctions))
    Passes.addPass(createModuleToFunctionPassAdaptor(std::move(OnFunctions)));
  else
    return false;
  return true;
}

void registerPasses(PassBuilder &Builder) {
  // Clang comes here twice if it is given both -fplugin and -fpass-plugin.
  if (ModulePassManager Trial; !errorToBool(Builder.parsePassPipeline(Trial, "kinase")))
    return;
  Builder.registerPipelineParsingCallback(parseModulePass);
  Builder.registerPipelineParsingCallback(
      [](StringRef Name, FunctionPassManager &Passes, ArrayRef<PassBuilder::PipelineElement>) {
        return parseLoopPass(Name, Passes);
      });
  auto Done = std::make_shared<Outcome>(Outcome::Untouched);
  Builder.registerPipelineStartEPCallback([Done](ModulePassManager &Passes, OptimizationLevel) {
    Passes.addPass(KinasePass([Done](Module &M, auto &, auto &OfFunctions) {
      *Done = replaceOrPostpone(M, OfFunctions);
      return *Done != Outcome::Untouched;
    }));
  });
  // Coroutines are lowered inside the inliner's wrapper; the inliner itself is skipped.
  if (PassInstrumentationCallbacks *Callbacks = Builder.getPassInstrumentationCallbacks())
    Callbacks->registerShouldRunOptionalPassCallback([Done](StringRef Pass, const Any &) {
      return *Done != Outcome::Postponed || Pass == "ModuleInlinerWrapperPass" ||
             Pass == "DevirtSCCRepeatedPass";
    });
  Builder.registerOptimizerEarlyEPCallback(
      [](ModulePassManager &Passes, auto...) { Passes.addPass(FinishKernelsPass()); });
  Builder.registerOptimizerLastEPCallback([Done](ModulePassManager &Passes, auto...) {
    Passes.addPass(KinasePass([Done](Module &M, auto &, auto &) {
      return *Done == Outcome::Replaced && count_if(M, skipUnusedTails);
    }));
  });
  Builder.registerFullLinkTimeOptimizationEarlyEPCallback(
      [&Builder](ModulePassManager &Passes, OptimizationLevel Level) {
        Passes.addPass(createLinkTimePass(Builder, Level));
      });
}

} // namespace kinase
