// Erasing what no effect and no result needs.
//
// A value that a loop carries only to compute its own next value is dead too, which upstream's
// canonicalizer does not see. Most of the forward loops of a gradient consist of such values.
#ifndef KINASE_MLIR_SUPPORT_DEADCODE_H
#define KINASE_MLIR_SUPPORT_DEADCODE_H

#include "MLIR/Upstream.h"

namespace mlir::kinase {

/// Whether the operation has no effects but those of the code that it holds.
bool isTransparent(Operation *Op);

/// Erases dead operations and strands in the block, at any depth. Where the test holds, an
/// operation's effects do not keep it alive. Loops and branches that stay may be replaced.
void eraseDeadCode(Block &Body, function_ref<bool(Operation *)> IsDispensable = nullptr);

} // namespace mlir::kinase

#endif
