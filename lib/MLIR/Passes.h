// The passes, as Passes.td declares them.
#ifndef KINASE_MLIR_PASSES_H
#define KINASE_MLIR_PASSES_H

#include "MLIR/Dialect/Dialect.h"

namespace mlir::kinase {

#define GEN_PASS_DECL
#include "KinasePasses.h.inc"

} // namespace mlir::kinase

#endif
