// The `kinase` dialect, and the interface of operations that have derivatives.
#ifndef KINASE_MLIR_DIALECT_DIALECT_H
#define KINASE_MLIR_DIALECT_DIALECT_H

#include "MLIR/Upstream.h"

namespace mlir::kinase {

class Flow;
class Sweep;

enum class Mode { Forward, Reverse };

/// Floats, complex floats, and dense ranked tensors of either.
bool isDifferentiable(Type Ty);

/// The operands and results of a request for the derivative of such a function.
FunctionType derivativeType(FunctionType Primal, Mode Direction, ArrayRef<int64_t> Wrt);

} // namespace mlir::kinase

#include "KinaseDialect.h.inc"
#include "KinaseInterface.h.inc"
#define GET_OP_CLASSES
#include "KinaseOps.h.inc"

#endif
