// One pass over a function in either mode, and what the rules see of it.
//
// A sweep reads the original and emits a copy. It knows two things about an original value: its
// *primal*, which is the copy, and its *change*, which is the tangent in forward mode and the
// adjoint so far in reverse mode. A change that is zero is a null value, and costs nothing.
#ifndef KINASE_MLIR_DIFFERENTIATE_SWEEP_H
#define KINASE_MLIR_DIFFERENTIATE_SWEEP_H

#include "MLIR/Differentiate/Activity.h"
#include "MLIR/Support/Values.h"

namespace mlir::kinase {

class Derivatives;

class Sweep {
public:
  Sweep(Emitter &B, const Activity &Active, IRMapping &Primals, Derivatives &Callees)
      : B(B), Callees(Callees), Active(Active), Primals(Primals) {}

  /// A sweep for a nested block, of which any copy is a second run. It starts with no changes.
  Sweep nested() const;

  bool isActive(Value V) const { return Active.isActive(V); }
  bool mayBeDropped(Value V) const { return Active.mayBeDropped(V); }
  /// The active values that the operation's regions use from outside, other than for their sizes.
  SmallVector<Value> activeCaptures(Operation *Op) const;

  Value primal(Value V) const { return Primals.lookup(V); }
  SmallVector<Value> primals(ValueRange Values) const;
  void setPrimals(ValueRange Originals, ValueRange Copies) { Primals.map(Originals, Copies); }
  template <class OpT> OpT copyOf(OpT Op) const {
    return cast<OpT>(primal(Op->getResult(0)).getDefiningOp());
  }

  Value change(Value V) const { return Changes.lookup(V); }
  Value changeOrZero(Value V);
  SmallVector<Value> changesOrZeros(ValueRange Values);
  /// These do nothing to a value that is not active.
  void setChange(Value V, Value Change);
  void setChanges(ValueRange Values, ValueRange New);
  void addChange(Value V, Value Change);

  /// Copies the block's operations, each followed by its tangents.
  void emitTangents(Block &Body);
  /// Copies the block's operations.
  void emitPrimals(Block &Body);
  /// Goes back through a block that was copied before.
  void emitAdjoints(Block &Body);

  Emitter &B;
  Derivatives &Callees;
  /// Whether a product keeps an adjoint of zero from meeting an infinity or a NaN.
  bool GuardsProducts = true;

private:
  void copy(Operation &Op);

  const Activity &Active;
  IRMapping &Primals;
  DenseMap<Value, Value> Changes;
  bool Repeats = false;
};

} // namespace mlir::kinase

#endif
