// What the clean-up passes share.
#ifndef KINASE_MLIR_CLEANUP_REWRITING_H
#define KINASE_MLIR_CLEANUP_REWRITING_H

#include "MLIR/Passes.h"
#include "MLIR/Support/Generics.h"

namespace mlir::kinase {

/// Generalizes linalg, and applies the patterns until nothing changes. Along with them go those
/// that remove unused operands, plain copies, and uses of a tensor for its shape alone.
LogicalResult rewrite(ModuleOp Module, function_ref<void(RewritePatternSet &)> AddPatterns);

/// The patterns that fold transposes and broadcasts into the generics next to them.
void addViewPatterns(RewritePatternSet &Patterns);

} // namespace mlir::kinase

#endif
