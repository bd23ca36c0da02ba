// The entry points that mlir-opt looks for, the passes, and the named pipelines.

#include "MLIR/Passes.h"
#include "MLIR/Rules/Rules.h"

#include "mlir/Pass/PassManager.h"
#include "mlir/Pass/PassRegistry.h"
#include "mlir/Tools/Plugins/DialectPlugin.h"
#include "mlir/Tools/Plugins/PassPlugin.h"

namespace mlir::kinase {

struct Transform {
  StringLiteral Name, Summary;
  LogicalResult (*Apply)(ModuleOp);
};

static constexpr Transform Transforms[] = {
    {"kinase-differentiate", "Replace requests with calls of derivatives", differentiate},
    {"kinase-differentiate-buffers", "Differentiate, and leave the rest to the LLVM plugin",
     differentiateBuffers},
    {"kinase-inline", "Inline, and keep the derivatives at ties", inlineFunctions},
    {"kinase-canonicalize", "Canonicalize, and keep the derivatives at ties", canonicalize},
    {"kinase-fold-transposes", "Fold transposes and broadcasts into indexing maps", foldTransposes},
    {"kinase-fold-conjugates", "Conjugate elements where they are used", foldConjugates},
    {"kinase-remove-zeros", "Remove work on tensors of zeros", removeZeros},
    {"kinase-share-contractions", "Compute equivalent contractions once", shareContractions},
    {"kinase-fuse-elementwise", "Fuse elementwise operations, and repeat no work", fuseElementwise},
    {"kinase-gather-windows", "Turn sums into overlapping windows into convolutions",
     gatherWindows},
    {"kinase-delay-tensors", "Compute tensors just before they are needed", delayTensors},
    {"kinase-prepare-buffers", "Give each operation a destination of its own", prepareBuffers},
    {"kinase-bufferize", "Turn tensors into buffers, which are dense between functions", bufferize},
    {"kinase-pack-buffers", "Put a block's temporaries in one allocation", packBuffers},
    {"kinase-free-buffers", "Free the buffers that the program does not free", freeBuffers},
    {"kinase-separate-results", "Give each public result a buffer of its own", separateResults}};

template <class Derived> struct KinasePass : PassWrapper<Derived, OperationPass<ModuleOp>> {
  StringRef getName() const override { return this->getArgument(); }
  void getDependentDialects(DialectRegistry &Registry) const override {
    Registry.insert<KinaseDialect, bufferization::BufferizationDialect, LLVM::LLVMDialect,
                    memref::MemRefDialect, vector::VectorDialect>();
  }

private:
  friend Derived;
  KinasePass() = default;
};

struct TransformPass : KinasePass<TransformPass> {
  explicit TransformPass(Transform T) : T(T) {}
  StringRef getArgument() const override { return T.Name; }
  StringRef getDescription() const override { return T.Summary; }
  void runOnOperation() override {
    if (failed(T.Apply(getOperation())))
      signalPassFailure();
  }

  Transform T;
};

struct VectorizePass : KinasePass<VectorizePass> {
  VectorizePass() = default;
  VectorizePass(const VectorizePass &Other) : KinasePass(Other) {}
  StringRef getArgument() const override { return "kinase-vectorize"; }
  StringRef getDescription() const override { return "Turn linalg on buffers into vector loops"; }
  void runOnOperation() override { vectorize(getOperation(), VectorBits); }

  Option<unsigned> VectorBits{*this, "vector-bits", llvm::cl::desc("The width of a vector"),
                              llvm::cl::init(256)};
};

namespace {

struct LowerOptions : PassPipelineOptions<LowerOptions> {
  Option<unsigned> VectorBits{*this, "vector-bits", llvm::cl::desc("The width of a vector"),
                              llvm::cl::init(256)};
};

struct CompileOptions : LowerOptions {
  Option<bool> Before{*this, "clean-before", llvm::cl::desc("Clean up before differentiating"),
                      llvm::cl::init(true)};
  Option<bool> After{*this, "clean-after", llvm::cl::desc("Clean up after differentiating"),
                     llvm::cl::init(true)};
};

} // namespace

static void add(OpPassManager &Manager, const Twine &Passes) {
  if (failed(parsePassPipeline(Passes.str(), Manager)))
    llvm::report_fatal_error("Kinase needs a host that registers all upstream passes", false);
}

static void addCleanUp(OpPassManager &Manager) {
  add(Manager, "kinase-inline, kinase-fold-transposes, kinase-fold-conjugates, kinase-remove-zeros,"
               "kinase-share-contractions, kinase-fuse-elementwise, kinase-canonicalize");
}

static void addLowering(OpPassManager &Manager, const LowerOptions &Options) {
  add(Manager, "symbol-dce, kinase-gather-windows, kinase-delay-tensors, kinase-prepare-buffers,"
               "func.func(lower-vector-multi-reduction),"
               "kinase-bufferize, cse, canonicalize, kinase-pack-buffers, kinase-free-buffers,"
               "kinase-separate-results, convert-bufferization-to-memref");
  add(Manager, "kinase-vectorize{vector-bits=" + Twine(Options.VectorBits.getValue()) + "}");
  add(Manager, "convert-linalg-to-loops, convert-complex-to-standard, func.func(memref-expand), "
               "convert-vector-to-scf{full-unroll}, expand-strided-metadata,"
               "lower-affine, arith-expand, math-expand-ops{ops=clampf}, cse, canonicalize,"
               "convert-math-to-funcs{min-width-of-fpowi-exponent=64}, convert-math-to-llvm,"
               "convert-math-to-libm, convert-scf-to-cf,"
               "convert-vector-to-llvm, convert-to-llvm, reconcile-unrealized-casts");
}

static void addCompilation(OpPassManager &Manager, const CompileOptions &Options,
                           StringRef Differentiation) {
  if (Options.Before)
    addCleanUp(Manager);
  add(Manager, Differentiation);
  if (Options.After)
    addCleanUp(Manager);
  addLowering(Manager, Options);
}

static void registerPasses() {
  for (Transform T : Transforms)
    registerPass([T] { return std::make_unique<TransformPass>(T); });
  PassRegistration<VectorizePass>();
  PassPipelineRegistration<>("kinase-clean-up", "Simplify a tensor program", addCleanUp);
  PassPipelineRegistration<LowerOptions>(
      "kinase-lower", "Lower a tensor program to vectorised LLVM code", addLowering);
  PassPipelineRegistration<CompileOptions>(
      "kinase-compile", "Clean up, differentiate, clean up again, and lower",
      [](OpPassManager &Manager, const CompileOptions &Options) {
        addCompilation(Manager, Options, "kinase-differentiate");
      });
  PassPipelineRegistration<CompileOptions>(
      "kinase-compile-buffers", "Compile, and leave requests on memory to the LLVM plugin",
      [](OpPassManager &Manager, const CompileOptions &Options) {
        addCompilation(Manager, Options, "kinase-differentiate-buffers");
      });
}

static void registerDialect(DialectRegistry *Registry) {
  Registry->insert<KinaseDialect>();
  Registry->addExtension(+[](MLIRContext *Context, KinaseDialect *) {
    for (auto Attach : {attachTableRules, attachArithRules, attachComplexRules, attachFuncRules,
                        attachLinalgRules, attachSCFRules, attachTensorRules})
      Attach(*Context);
  });
}

} // namespace mlir::kinase

extern "C" mlir::DialectPluginLibraryInfo mlirGetDialectPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "Kinase", KINASE_VERSION, mlir::kinase::registerDialect};
}

extern "C" mlir::PassPluginLibraryInfo mlirGetPassPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "Kinase", KINASE_VERSION, mlir::kinase::registerPasses};
}
