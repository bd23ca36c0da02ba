// What the two ways to reverse a loop share.
#ifndef KINASE_MLIR_REVERSE_LOOPS_H
#define KINASE_MLIR_REVERSE_LOOPS_H

#include "MLIR/Support/Values.h"

namespace mlir::kinase {

/// A loop in steps of one, whose body gets the counter and what is carried, and returns what to
/// yield. Unlike with upstream's builders, the body is in the module already, and can find symbols.
scf::ForOp buildLoop(Emitter &B, Value Begin, Value End, ValueRange Inits,
                     function_ref<SmallVector<Value>(Value, ValueRange)> Body);

/// Numbers a loop's iterations from zero.
class Trips {
public:
  /// Emits the count just before the loop.
  explicit Trips(scf::ForOp Loop);

  Value count() const { return Count; }
  Value numberOf(Emitter &B, Value Counter) const;
  Value counterAt(Emitter &B, Value Number) const;

private:
  Value toIndex(Emitter &B, Value V) const;

  Type CounterType;
  bool IsUnsigned;
  Value Begin, Step, Count;
};

/// Values of one type as the rows of a tensor. A row may be smaller than the room for it.
struct Rows {
  Type Row;
  SmallVector<OpFoldResult> Sizes; ///< Of the row at hand. Empty for a scalar.

  /// Room for so many rows of these sizes.
  Value allocate(Emitter &B, Value Count) const;
  Value read(Emitter &B, Value All, Value Index) const;
  Value write(Emitter &B, Value V, Value All, Value Index) const;
};

/// `DynamicSize` gives those sizes that the type leaves open.
Rows rowsOf(Type Ty, function_ref<Value(int64_t)> DynamicSize);

/// By default, bufferization wants a loop to yield each tensor in the place of the one that it was
/// given. This copies those that have a fixed shape there; the clean-up drops the copies again.
void yieldInPlace(scf::ForOp Loop, ArrayRef<bool> HasFixedShape);

} // namespace mlir::kinase

#endif
