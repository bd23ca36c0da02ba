// The form in which the rules see a function.
#ifndef KINASE_MLIR_DIFFERENTIATE_NORMALFORM_H
#define KINASE_MLIR_DIFFERENTIATE_NORMALFORM_H

#include "MLIR/Upstream.h"

namespace mlir::kinase {

/// Inlines all calls but recursive ones, and generalizes linalg. Afterwards each active generic
/// with plain results is elementwise or a sum, and reads active tensors only through plain maps.
void normalize(func::FuncOp Function, ArrayRef<int64_t> Wrt);

} // namespace mlir::kinase

#endif
