// Rewrites that leave fewer kinds of operation. None of them changes the order of operands.
#ifndef KINASE_MLIR_NORMALIZE_FORMS_H
#define KINASE_MLIR_NORMALIZE_FORMS_H

#include "MLIR/Support/Values.h"

namespace mlir::kinase {

/// Rewrites what upstream may fold to another value: packing, masked transfers, and loops with
/// narrow counters. `generalize` and `structure` begin with this.
void lowerBeforeFolding(Operation *Root);

/// Rewrites as generics all named linalg operations but `fill`, arithmetic on whole tensors, and
/// the operations that compute or pack elements.
void generalize(Operation *Root);

/// Rewrites all control flow as `scf.for`, `scf.if` and `scf.while`. Loops become sequential.
LogicalResult structure(func::FuncOp Function);

/// Rewrites a loop as one run that counts its iterations, and an `scf.for` that repeats them.
void rewriteAsCounted(scf::WhileOp Loop);

/// Replaces the operations of `bufferization`, and buffers that are written once, with tensors.
void removeBuffers(func::FuncOp Function);

/// Replaces vectors with tensors, also among the arguments and results. An operation that it does
/// not know keeps its vectors.
void removeVectors(func::FuncOp Function);

/// Converts between a vector and a tensor of the same shape. A value of that type stays as it is.
Value convertTo(Emitter &B, Type Ty, Value V);

} // namespace mlir::kinase

#endif
