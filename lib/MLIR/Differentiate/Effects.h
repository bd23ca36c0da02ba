// What operations do besides computing their results.
#ifndef KINASE_MLIR_DIFFERENTIATE_EFFECTS_H
#define KINASE_MLIR_DIFFERENTIATE_EFFECTS_H

#include "MLIR/Upstream.h"

namespace mlir::kinase {

/// Whether an operation may read or write memory. Printing and assertions do neither.
struct Effects {
  bool Reads = false, Writes = false;
};

/// The effects of an operation, of all that it holds, and of all that those call.
Effects effectsOf(Operation *Op);

/// The function that a call or a request names, if it has a body.
func::FuncOp definedCallee(Operation *Op);

/// The functions with bodies that may run when this operation does.
SetVector<func::FuncOp> reachableFrom(Operation *Op);

/// Whether the test holds for the operation, for one that it holds, or for one that those call.
bool anyUnder(Operation *Op, function_ref<bool(Operation *)> Test);

/// Notes that the operation, and all in it, is a second run of something that has run before.
void markAsRepeated(Operation *Op);

/// Erases the repeated operations that have effects. It is an error if one is needed, unless it
/// only reads, and the function writes nothing.
LogicalResult dropRepeatedEffects(func::FuncOp Derivative);

} // namespace mlir::kinase

#endif
