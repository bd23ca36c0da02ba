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

/// Takes the place of upstream's pattern, which also drops a destination that is written in part.
static LogicalResult dropOverwrittenInits(linalg::GenericOp Op, PatternRewriter &Rewriter) {
  bool Changed = false;
  for (OpOperand &Init : Op.getDpsInitsMutable())
    if (isTensor(Init.get()) && !Op.payloadUsesValueFromOperand(&Init) &&
        indexed(Op, Init).Map.isPermutation() && !Init.get().getDefiningOp<tensor::EmptyOp>()) {
      Emitter B(Op.getLoc(), Rewriter);
      Rewriter.modifyOpInPlace(Op, [&] { Init.set(emptyLike(B, Init.get())); });
      Changed = true;
    }
  return success(Changed);
}

namespace {

struct FuseElementwise : impl::FuseElementwisePassBase<FuseElementwise> {
  void runOnOperation() override {
    if (failed(rewrite(getOperation(), [](RewritePatternSet &Set) {
          linalg::populateElementwiseOpsFusionPatterns(Set, readsEachElementOnce);
          llvm::erase_if(Set.getNativePatterns(),
                         [](const std::unique_ptr<RewritePattern> &Pattern) {
                           return Pattern->getDebugName().contains("RemoveOutsDependency");
                         });
          Set.add(dropOverwrittenInits);
        })))
      signalPassFailure();
  }
};

} // namespace
} // namespace mlir::kinase
