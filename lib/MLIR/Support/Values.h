// Arithmetic that reads the same for reals, complex numbers and tensors of either.
#ifndef KINASE_MLIR_SUPPORT_VALUES_H
#define KINASE_MLIR_SUPPORT_VALUES_H

#include "MLIR/Upstream.h"

namespace mlir::kinase {

using Emitter = ImplicitLocOpBuilder;

inline bool isComplex(Value V) { return isa<ComplexType>(V.getType()); }
inline bool isTensor(Value V) { return isa<RankedTensorType>(V.getType()); }

/// A constant of an integer, floating or complex type.
Value constant(Emitter &B, Type Ty, double Number);
Value indexConstant(Emitter &B, int64_t Number);

/// A tensor of the same shape with undefined elements, by default of the same type.
Value emptyLike(Emitter &B, Value Tensor, Type Element = {});
Value filled(Emitter &B, Value Tensor, Value Element);
Value zeroLike(Emitter &B, Value V);

/// Whether this is a constant zero, or a tensor that is known to hold only zeros.
bool isZero(Value V);

/// The sum of scalars or tensors. A null value stands for zero.
Value sum(Emitter &B, Value Left, Value Right);

/// Stops the program, with the emitter's location and this message, unless two integers are equal.
void assertEqual(Emitter &B, Value Left, Value Right, const Twine &CauseAndCure);

/// Erases the operations in the block, at any depth, that have neither uses nor effects.
void eraseDeadCode(Block &Body);

/// Follows a tensor back through the operations that update it, while their results pass the test.
Value originOf(Value V, function_ref<bool(OpResult)> Follows);
/// An earlier value of the same shape, so that asking for a size keeps little code alive.
Value originOfShape(Value V);
bool keepsShape(scf::ForOp Loop, unsigned Position);

/// The values that the operation's regions use, but do not define.
SetVector<Value> capturedBy(Operation *Op);

} // namespace mlir::kinase

#endif
