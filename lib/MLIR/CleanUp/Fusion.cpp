// Upstream's elementwise fusion, held back wherever an element would be computed twice.

#include "MLIR/CleanUp/Rewriting.h"

namespace mlir::kinase {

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

LogicalResult fuseElementwise(ModuleOp Module) {
  return rewrite(Module, [](RewritePatternSet &Set) {
    linalg::populateElementwiseOpsFusionPatterns(Set, readsEachElementOnce);
    erase_if(Set.getNativePatterns(), [](const std::unique_ptr<RewritePattern> &Pattern) {
      return Pattern->getDebugName().contains("RemoveOutsDependency");
    });
    Set.add(dropOverwrittenInits);
  });
}

} // namespace mlir::kinase
