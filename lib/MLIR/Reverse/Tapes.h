// Saving a loop's residuals, each on a *tape*: a tensor with a row for each iteration.
//
// If the sizes of a residual change from one iteration to the next, they have tapes of their own,
// and an earlier run of the loop finds the largest. That run is mostly dead code.
#ifndef KINASE_MLIR_REVERSE_TAPES_H
#define KINASE_MLIR_REVERSE_TAPES_H

#include "MLIR/Reverse/Loops.h"

namespace mlir::kinase {

/// Separates the reverse loop's body from that of `Forward`, and returns what `Forward` has become.
/// `Last` is the number of its last iteration, with which the reverse loop starts.
scf::ForOp separate(scf::ForOp Forward, scf::ForOp Reverse, const Trips &Trip, Value Last);

} // namespace mlir::kinase

#endif
