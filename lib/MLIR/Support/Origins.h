// Following a tensor back through the operations that update it.
#ifndef KINASE_MLIR_SUPPORT_ORIGINS_H
#define KINASE_MLIR_SUPPORT_ORIGINS_H

#include "MLIR/Support/Values.h"

namespace mlir::kinase {

/// An earlier value of the same shape, so that asking for a size keeps little code alive.
Value originOfShape(Value V);
bool keepsShape(scf::ForOp Loop, unsigned Position);
/// The size of a dimension, from the earliest operation that knows it.
Value sizeOf(Emitter &B, Value Tensor, int64_t Dim);

/// The earliest tensor from which this one differs only by inserted elements and slices.
Value originOfElements(Value V);
/// Whether it is a version of a tensor that a loop around it carries and only inserts into.
bool isUpdatedInPart(Value V);

/// The tensor in whose place the operations that made this one work.
Value originOfPlace(Value V);

} // namespace mlir::kinase

#endif
