// Upstream's elementwise fusion, held back wherever an element would be computed twice.

#include "MLIR/CleanUp/Rewriting.h"

namespace mlir::kinase {

#define GEN_PASS_DEF_FUSEELEMENTWISEPASS
#include "KinasePasses.h.inc"

static bool readsEachElementOnce(OpOperand *Use) {
  Operation *Producer = Use->get().getDefiningOp();
  auto Consumer = cast<linalg::LinalgOp>(Use->getOwner());
  return Producer->hasOneUse() && isMemoryEffectFree(Producer) &&
         Producer->getBlock() == Consumer->getBlock() &&
         indexed(Consumer, *Use).Map.isPermutation();
}

namespace {

struct FuseElementwise : impl::FuseElementwisePassBase<FuseElementwise> {
  void runOnOperation() override {
    if (failed(rewrite(getOperation(), [](RewritePatternSet &Set) {
          linalg::populateElementwiseOpsFusionPatterns(Set, readsEachElementOnce);
        })))
      signalPassFailure();
  }
};

} // namespace
} // namespace mlir::kinase
