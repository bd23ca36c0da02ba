// Reversing a loop from a few snapshots of what it carries, by binomial checkpointing.
//
// The snapshots form a stack, whose bottom is the state before the loop. To reverse an iteration,
// the loop is replayed from the top of the stack up to it, and leaves snapshots on the way. With s
// of them, C(s + r, s) iterations can be reversed while none is replayed more than r times.
#ifndef KINASE_MLIR_REVERSE_SNAPSHOTS_H
#define KINASE_MLIR_REVERSE_SNAPSHOTS_H

#include "MLIR/Reverse/Loops.h"

namespace mlir::kinase {

class Snapshots {
public:
  Snapshots(Emitter &B, scf::ForOp Forward, const Trips &Trip, int64_t Limit);

  /// The stack, as values for the reverse loop to carry.
  SmallVector<Value> Stack;

  /// Gives the arguments of the body in this iteration, and updates `Stack`. The iterations must
  /// come from the last to the first.
  SmallVector<Value> restore(Value Number);

private:
  SmallVector<Value> read(ValueRange Stores, Value Slot);
  SmallVector<Value> write(ValueRange State, ValueRange Stores, Value Slot);
  SmallVector<Value> replay(ValueRange State, Value Begin, Value End);
  scf::WhileOp plan(Value Top, Value Numbers, Value Goal);

  Emitter &B;
  scf::ForOp Forward;
  const Trips &Trip;
  Value Capacity;
  SmallVector<Rows> Layouts;
};

} // namespace mlir::kinase

#endif
