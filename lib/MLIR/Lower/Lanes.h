// Scalar code, and loads and stores, on several lanes at once.
//
// MLIR has no vectors of complex numbers. Here they are a vector of real parts and one of imaginary
// parts, which are taken apart as they are loaded and put together as they are stored.
#ifndef KINASE_MLIR_LOWER_LANES_H
#define KINASE_MLIR_LOWER_LANES_H

#include "MLIR/Support/Values.h"

namespace mlir::kinase {

/// One vector, or two for a complex number.
using Parts = SmallVector<Value, 2>;
inline unsigned numParts(Type Ty) { return isa<ComplexType>(getElementTypeOrSelf(Ty)) ? 2 : 1; }

/// The size of the widest part among the generic's operands, or nothing if its elements or its body
/// can't be put in vectors.
std::optional<unsigned> widestPartBits(linalg::LinalgOp Op);

/// Elements in memory: the first is `Offset` elements after `Base`, and the rest follow by
/// `Stride`.
struct Strip {
  Type Element;
  Value Base, Offset, Stride;
};

class LaneEmitter {
public:
  LaneEmitter(Emitter &B, linalg::LinalgOp Op, unsigned Lanes);

  /// For each lane, the element of a strip that it holds.
  ArrayRef<int64_t> order() const { return Order; }

  Parts broadcast(Value Scalar);
  Parts load(const Strip &From);
  void store(const Parts &Values, const Strip &To);

  /// Emits the generic's body and returns what it yields. `Counter` gives the index of a loop.
  SmallVector<Parts> emitBody(ArrayRef<Parts> Arguments, function_ref<Value(unsigned)> Counter);

private:
  VectorType vectorOf(Type Element) const { return VectorType::get(Lanes, Element); }
  Value address(const Strip &In, int64_t Lane);
  Parts emitComplex(Operation &Op, ArrayRef<Parts> X);
  Parts emit(Operation &Op, ArrayRef<Parts> Operands);

  Emitter &B;
  linalg::LinalgOp Generic;
  int64_t Lanes;
  SmallVector<int64_t> Order;
};

} // namespace mlir::kinase

#endif
