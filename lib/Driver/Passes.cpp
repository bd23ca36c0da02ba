#include "Driver/Passes.h"

#include "Analysis/Printers.h"
#include "Broadcast/Passes.h"
#include "Driver/Interface.h"
#include "Driver/OptimisedInput.h"
#include "Driver/Server.h"
#include "Driver/WholeProgram.h"
#include "Support/EnzymeFlags.h"
#include "Target/Nvptx/Nvptx.h"

#include "llvm/Passes/PassBuilder.h"
#include "llvm/Transforms/Utils/Cloning.h"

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
    serveRequests(M, functionAnalyses(M, Analyses), /*Pristine=*/false);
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
    Outcome Done = serveOrPostpone(M, functionAnalyses(M, Analyses));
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
    if (!serveWholeProgram(M, functionAnalyses(M, Analyses)))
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

/// Prints an analysis for each request, or for each function of a module that makes none.
struct PrinterPass : PassInfoMixin<PrinterPass> {
  explicit PrinterPass(bool Types) : Types(Types) {}
  static bool isRequired() { return true; }

  PreservedAnalyses run(Module &M, ModuleAnalysisManager &Analyses) const {
    auto Print = [&](const ActivityAnalysis &Activity, const ProgramFacts &Program) {
      Types ? printTypes(Activity.types(), errs()) : printActivity(Program, errs());
    };
    std::unique_ptr<Module> Copy = CloneModule(M);
    FunctionAnalysisManager &OfFunctions = functionAnalyses(M, Analyses);
    if (all_of(*Copy, [](Function &F) { return requestsIn(F).empty(); }))
      analyzeWithDefaults(*Copy, OfFunctions, Print);
    else
      serveRequests(*Copy, OfFunctions, /*Pristine=*/false, Print);
    return PreservedAnalyses::all();
  }

  bool Types;
};
} // namespace

static bool parseModulePass(StringRef Name, ModulePassManager &Passes,
                            ArrayRef<PassBuilder::PipelineElement>) {
  FunctionPassManager OnFunctions;
  // The last stands where registrations are still in time, and that is the best place for all.
  if (Name == "kinase" || Name == "enzyme" || Name == "preserve-nvvm")
    Passes.addPass(DifferentiatePass());
  else if (Name == "print<kinase-types>" || Name == "print<kinase-activity>")
    Passes.addPass(PrinterPass(Name.contains("types")));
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
