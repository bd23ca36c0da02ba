// How the loops of a generic on buffers are to run.
#ifndef KINASE_MLIR_LOWER_SCHEDULE_H
#define KINASE_MLIR_LOWER_SCHEDULE_H

#include "MLIR/Upstream.h"

namespace mlir::kinase {

struct ScheduledLoop {
  unsigned Dim; ///< The generic's loop, or the innermost of those that were merged into this.
  int64_t Size; ///< May be dynamic.
  bool Reduces;
  SmallVector<int64_t> Strides; ///< In elements, for each operand. They may be dynamic.
  unsigned Lanes = 1;           ///< Iterations that share a vector. Only one loop has several.
  unsigned Copies = 1;          ///< Vectors that one step works on.
};

/// The parallel loops and then the reductions, each from the outside in.
using Schedule = SmallVector<ScheduledLoop>;

/// The generic must have plain maps, and strided buffers or scalars as its operands.
Schedule schedule(linalg::LinalgOp Op, unsigned MaxLanes);

} // namespace mlir::kinase

#endif
