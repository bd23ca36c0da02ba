// What operations do besides computing their results.
#ifndef KINASE_MLIR_SUPPORT_EFFECTS_H
#define KINASE_MLIR_SUPPORT_EFFECTS_H

#include "MLIR/Upstream.h"

namespace mlir::kinase {

/// Whether an operation may read or write memory. Printing and assertions do neither.
struct Effects {
  bool Reads = false, Writes = false;
};

/// The effects of an operation, of all that it holds, and of all that those call.
Effects effectsOf(Operation *Op);

/// The function that a call or a request names, or null for other operations.
func::FuncOp calleeOf(Operation *Op);
/// The same, but only if it has a body and no rule of the user's.
func::FuncOp definedCallee(Operation *Op);

/// The functions that may run when this operation does. One with a rule is taken to be pure, and is
/// left out.
SetVector<func::FuncOp> reachableFrom(Operation *Op);

/// Whether the operation, or one that it holds, passes the test.
bool holds(Operation *Op, function_ref<bool(Operation *)> Test);
/// The same, but it also looks into the functions that those call.
bool anyUnder(Operation *Op, function_ref<bool(Operation *)> Test);

/// Notes that the operation, and all in it, is a second run of something that has run before.
void markAsRepeated(Operation *Op);

/// Erases dead code, to which repeated operations belong if their results are not needed.
void eraseUnneeded(Block &Body);

/// Erases the repeated operations that have effects. Returns one that is needed all the same, or
/// null. One that only reads does not count if the function writes nothing.
Operation *dropRepeatedEffects(func::FuncOp Derivative);

} // namespace mlir::kinase

#endif
