// Checks at run time of what types leave open.
#ifndef KINASE_MLIR_SUPPORT_CHECKS_H
#define KINASE_MLIR_SUPPORT_CHECKS_H

#include "MLIR/Support/Values.h"

namespace mlir::kinase {

/// Stops the program if the condition holds. It prints the emitter's location and the message to
/// standard error.
void forbid(Emitter &B, Value Condition, const Twine &CauseAndCure);

/// Stops it unless two lists of indices are equal. The message has `{0}` and `{1}` in their place.
void requireEqual(Emitter &B, ArrayRef<OpFoldResult> Left, ArrayRef<OpFoldResult> Right,
                  const Twine &CauseAndCure);

/// Requires that a tensor or a memref, which the message calls `What`, has the shape of another.
void requireShape(Emitter &B, Value V, Value Like, const Twine &What);

/// Whether this is the call by which a check stops the program.
bool isStop(Operation *Op);

} // namespace mlir::kinase

#endif
