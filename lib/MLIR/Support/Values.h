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

/// Some value of this type: zero for numbers, and an empty tensor whose dynamic sizes are zero.
Value blankOf(Emitter &B, Type Ty);

/// The sum of two changes, scalars or tensors, to which the sign of a zero means nothing. A null
/// value stands for zero.
Value sum(Emitter &B, Value Left, Value Right);

/// Whether an operation of `arith`, `math` or `complex` has all of these flags.
bool allows(Operation *Op, arith::FastMathFlags Flags);

/// A zero, or a tensor that is known to hold only zeros of one sign.
enum class Zero { None, Positive, Negative };
Zero zeroIn(Value V);

/// The values that the operation's regions use, but do not define.
SetVector<Value> capturedBy(Operation *Op);
/// Its operands, and those.
SmallVector<Value> valuesUsedBy(Operation *Op);

inline SmallVector<Value> join(SmallVector<Value> First, ValueRange Second) {
  append_range(First, Second);
  return First;
}

} // namespace mlir::kinase

#endif
