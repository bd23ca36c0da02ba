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
  bool IsSerial = false;        ///< It revisits elements of the result, but runs outside the tiles.
  unsigned Lanes = 1;           ///< Iterations that share a vector. Only one loop has several.
  unsigned Copies = 1;          ///< Vectors that one step works on.
};

/// The parallel loops and then the reductions, each from the outside in.
using Schedule = SmallVector<ScheduledLoop>;

/// The magnitude of a size or a stride. One that is not known counts as large.
int64_t estimate(int64_t Number);

/// Whether each index is a sum of multiples of the loops, and a constant.
bool isLinear(AffineMap Map);
/// By how much each index of a linear map grows with one step of a loop.
SmallVector<int64_t> stepsOf(AffineMap Map, unsigned Loop);

/// The generic must have linear maps, and strided buffers or scalars as its operands. It must be a
/// sum unless its results are plain.
Schedule schedule(linalg::LinalgOp Op, unsigned MaxLanes);

/// An input that is read so often that it pays to copy it, with one loop's index as the last.
struct Packing {
  unsigned Input, Loop;
};
std::optional<Packing> choosePacking(linalg::LinalgOp Op, unsigned MaxLanes);

} // namespace mlir::kinase

#endif
