#include "Driver/Passes.h"

#include "Broadcast/Passes.h"
#include "Differentiate/OptimisedInput.h"
#include "Driver/Printers.h"
#include "Driver/WholeProgram.h"
#include "Requests/Requests.h"
#include "Support/EnzymeFlags.h"
#include "Target/Nvptx/Nvptx.h"

#include "llvm/Passes/PassBuilder.h"

using namespace llvm;

namespace kinase {

static FunctionAnalysisManager &functionAnalyses(Module &M, ModuleAnalysisManager &Analyses) {
  return Analyses.getResult<FunctionAnalysisManagerModuleProxy>(M).getManager();
}

namespace {
struct DifferentiatePass : PassInfoMixin<DifferentiatePass> {
  static bool isRequired() { return true; }

  PreservedAnalyses run(Module &M, ModuleAnalysisManager &Analyses) const {
    flags::reportRefused(M.getContext());
    if (!usesInterface(M))
      return PreservedAnalyses::all();
    if (looksOptimised(M))
      for_each(M, noteTestsForConstants);
    replaceRequests(M, functionAnalyses(M, Analyses), /*Pristine=*/false);
    Analyses.invalidate(M, PreservedAnalyses::none());
    FinishKernelsPass::run(M, Analyses);
    return PreservedAnalyses::none();
  }
};

struct PipelineStartPass : PassInfoMixin<PipelineStartPass> {
  explicit PipelineStartPass(std::shared_ptr<bool> Postponed) : Postponed(std::move(Postponed)) {}
  static bool isRequired() { return true; }

  PreservedAnalyses run(Module &M, ModuleAnalysisManager &Analyses) const {
    flags::reportRefused(M.getContext());
    Outcome Done = replaceOrPostpone(M, functionAnalyses(M, Analyses));
    *Postponed = Done == Outcome::Postponed;
    return Done == Outcome::Untouched ? PreservedAnalyses::all() : PreservedAnalyses::none();
  }

  std::shared_ptr<bool> Postponed;
};

/// The linker's own pipeline expects code that has been simplified.
struct LinkTimePass : PassInfoMixin<LinkTimePass> {
  LinkTimePass(PassBuilder &Builder, OptimizationLevel Level) : Builder(Builder), Level(Level) {}
  static bool isRequired() { return true; }

  PreservedAnalyses run(Module &M, ModuleAnalysisManager &Analyses) const {
    flags::reportRefused(M.getContext());
    if (!replaceInWholeProgram(M, functionAnalyses(M, Analyses)))
      return PreservedAnalyses::all();
    Analyses.invalidate(M, PreservedAnalyses::none());
    if (Level != OptimizationLevel::O0)
      Builder.buildModuleSimplificationPipeline(Level, ThinOrFullLTOPhase::None).run(M, Analyses);
    FinishKernelsPass::run(M, Analyses);
    return PreservedAnalyses::none();
  }

  PassBuilder &Builder;
  OptimizationLevel Level;
};
} // namespace

static bool parseModulePass(StringRef Name, ModulePassManager &Passes,
                            ArrayRef<PassBuilder::PipelineElement>) {
  FunctionPassManager OnFunctions;
  // The last stands where registrations are still in time, and that is the best place for all.
  if (Name == "kinase" || Name == "enzyme" || Name == "preserve-nvvm")
    Passes.addPass(DifferentiatePass());
  else if (const Printer *Found = findPrinter(Name))
    Passes.addPass(PrinterPass(*Found));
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
  auto Postponed = std::make_shared<bool>(false);
  Builder.registerPipelineStartEPCallback(
      [Postponed](ModulePassManager &Passes, OptimizationLevel) {
        Passes.addPass(PipelineStartPass(Postponed));
      });
  // Coroutines are lowered inside the inliner's wrapper; the inliner itself is skipped.
  if (PassInstrumentationCallbacks *Callbacks = Builder.getPassInstrumentationCallbacks())
    Callbacks->registerShouldRunOptionalPassCallback([Postponed](StringRef Pass, const Any &) {
      return !*Postponed || Pass == "ModuleInlinerWrapperPass" || Pass == "DevirtSCCRepeatedPass";
    });
  Builder.registerOptimizerEarlyEPCallback(
      [](ModulePassManager &Passes, auto...) { Passes.addPass(FinishKernelsPass()); });
  Builder.registerFullLinkTimeOptimizationEarlyEPCallback(
      [&Builder](ModulePassManager &Passes, OptimizationLevel Level) {
        Passes.addPass(LinkTimePass(Builder, Level));
      });
}

} // namespace kinase
