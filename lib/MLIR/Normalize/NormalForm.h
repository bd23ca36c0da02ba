// The form in which the rules see a function.
#ifndef KINASE_MLIR_NORMALIZE_NORMALFORM_H
#define KINASE_MLIR_NORMALIZE_NORMALFORM_H

#include "MLIR/Dialect/Dialect.h"

namespace mlir::kinase {

/// Inlines all calls but recursive ones and those with rules, and applies the rewrites of Forms.h.
/// Afterwards each active generic is elementwise or a sum, and reads active tensors only as its
/// operands. For reverse mode, each active loop is an `scf.for`.
LogicalResult normalize(func::FuncOp Function, const Request &Wanted);

} // namespace mlir::kinase

#endif
