#include "MLIR/CleanUp/Rewriting.h"

#include "mlir/Dialect/MemRef/Transforms/Transforms.h"

namespace mlir::kinase {

LogicalResult rewrite(ModuleOp Module, function_ref<void(RewritePatternSet &)> AddPatterns) {
  generalize(Module);
  MLIRContext *Context = Module.getContext();
  RewritePatternSet Patterns(Context);
  AddPatterns(Patterns);
  linalg::populateEraseUnusedOperandsAndResultsPatterns(Patterns);
  linalg::GenericOp::getCanonicalizationPatterns(Patterns, Context);
  memref::populateResolveRankedShapedTypeResultDimsPatterns(Patterns);
  return applyPatternsGreedily(Module, std::move(Patterns),
                               GreedyRewriteConfig().setUseTopDownTraversal().setMaxIterations(
                                   GreedyRewriteConfig::kNoLimit));
}

} // namespace mlir::kinase
