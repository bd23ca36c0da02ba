// Requests for the LLVM plugin, which differentiates functions on memory after they are lowered.
#ifndef KINASE_MLIR_DIFFERENTIATE_HANDOVER_H
#define KINASE_MLIR_DIFFERENTIATE_HANDOVER_H

#include "MLIR/Dialect/Dialect.h"

namespace mlir::kinase {

/// Gives a declared derivative a body that makes the same request of the LLVM plugin.
LogicalResult handOver(func::FuncOp Primal, const Request &Wanted, func::FuncOp Derivative);

/// Keeps lowering from changing the derivatives of a function that was handed over. Afterwards only
/// the LLVM plugin can differentiate it, or those that it calls.
void prepareForLLVM(func::FuncOp Primal);

} // namespace mlir::kinase

#endif
