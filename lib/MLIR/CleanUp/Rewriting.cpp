#include "MLIR/CleanUp/Rewriting.h"

#include "MLIR/Normalize/Forms.h"
#include "MLIR/Support/DeadCode.h"
#include "MLIR/Support/Effects.h"
#include "MLIR/Support/Ties.h"

#include "mlir/Dialect/MemRef/Transforms/Transforms.h"

namespace mlir::kinase {

/// Upstream takes the size of a result from the loops, which need not reach its last element.
static LogicalResult readSizeOfInit(tensor::DimOp Op, PatternRewriter &Rewriter) {
  auto Writer = Op.getSource().getDefiningOp<linalg::LinalgOp>();
  auto Result = dyn_cast<OpResult>(Op.getSource());
  if (!Writer || Writer.getIndexingMapMatchingResult(Result).isProjectedPermutation())
    return failure();
  Rewriter.modifyOpInPlace(
      Op, [&] { Op.getSourceMutable().set(Writer.getDpsInits()[Result.getResultNumber()]); });
  return success();
}

static void addSizePatterns(RewritePatternSet &Patterns) {
  Patterns.add(readSizeOfInit, /*benefit=*/2);
  memref::populateResolveRankedShapedTypeResultDimsPatterns(Patterns);
}

LogicalResult resolveSizes(ModuleOp Module) {
  RewritePatternSet Patterns(Module.getContext());
  addSizePatterns(Patterns);
  return applyPatternsGreedily(
      Module, std::move(Patterns),
      GreedyRewriteConfig().setMaxIterations(GreedyRewriteConfig::kNoLimit));
}

LogicalResult inlineFunctions(ModuleOp Module) {
  // Upstream would unroll a recursion, which only makes it larger.
  Module.walk([](func::FuncOp Function) {
    if (reachableFrom(Function).contains(Function))
      Function.setNoInline(true);
  });
  lowerBeforeFolding(Module);
  return runUpstream(Module, "inline");
}

LogicalResult canonicalize(ModuleOp Module) {
  Module.walk([](func::FuncOp Function) {
    for (Block &Body : Function.getBody())
      eraseDeadCode(Body);
  });
  lowerBeforeFolding(Module);
  return runUpstream(Module, "canonicalize, cse");
}

LogicalResult rewrite(ModuleOp Module, function_ref<void(RewritePatternSet &)> AddPatterns) {
  generalize(Module);
  PinnedTies Pins(Module);
  MLIRContext *Context = Module.getContext();
  RewritePatternSet Patterns(Context);
  AddPatterns(Patterns);
  linalg::populateEraseUnusedOperandsAndResultsPatterns(Patterns);
  linalg::GenericOp::getCanonicalizationPatterns(Patterns, Context);
  addSizePatterns(Patterns);
  return applyPatternsGreedily(Module, std::move(Patterns),
                               GreedyRewriteConfig().setUseTopDownTraversal().setMaxIterations(
                                   GreedyRewriteConfig::kNoLimit));
}

} // namespace mlir::kinase
