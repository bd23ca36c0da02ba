// Recognising and building `linalg.generic`, the one form in which the passes see linalg.
#ifndef KINASE_MLIR_SUPPORT_GENERICS_H
#define KINASE_MLIR_SUPPORT_GENERICS_H

#include "MLIR/Support/Values.h"

namespace mlir::kinase {

/// An operand, and the map from the loops to its indices.
struct Indexed {
  Value V;
  AffineMap Map;
};

Indexed indexed(linalg::LinalgOp Op, OpOperand &Operand);
SmallVector<Indexed> inputsOf(linalg::LinalgOp Op);

/// The value that the body yields for a result.
Value yielded(linalg::LinalgOp Op, unsigned Result);

/// Whether each index is a loop of its own, or zero.
inline bool isPlain(AffineMap Map) { return Map.isProjectedPermutation(true); }

/// Whether each iteration has an element of every result to itself.
bool isPointwise(linalg::LinalgOp Op);

/// Whether the body only adds to each result, and looks at none.
bool isSum(linalg::LinalgOp Op);

/// Whether the body is `total + a * b`, with perhaps conjugates of the factors.
bool isContraction(linalg::LinalgOp Op);

/// Whether all results have plain maps that use the same loops. The others are the reductions.
bool hasPlainResults(linalg::LinalgOp Op);

/// Builds a generic whose body gets an element of each input and output. The loops that are not
/// an index of the first output are reductions. Inputs that turn out not to be needed are dropped.
/// The emitter must have no listener, as dead code is erased behind its back.
linalg::GenericOp buildGeneric(Emitter &B, ArrayRef<Indexed> Inputs, ArrayRef<Indexed> Outputs,
                               function_ref<SmallVector<Value>(ValueRange)> Body);

/// Applies a function to tensors of one shape. The result has the type of the first.
Value buildMap(Emitter &B, ValueRange Tensors, function_ref<Value(ValueRange)> Body);

/// A generic that only moves elements.
Value buildCopy(Emitter &B, Indexed From, Indexed To);

/// A tensor like `Empty` whose elements are a function of their indices.
Value buildTable(Emitter &B, Value Empty, function_ref<Value(ValueRange)> Body);

/// True if the tensor holds a NaN or an infinity, and perhaps if its elements are huge.
Value mayNotBeFinite(Emitter &B, Value Tensor);

/// In a generic's body, the number of the iteration of these loops. `Sizes` are those of all loops.
Value buildFlatIndex(Emitter &B, ArrayRef<int64_t> Loops, ValueRange Sizes);

/// A `tensor.expand_shape`. One that would split a dimension into several of dynamic size, which
/// upstream's lowering does not survive, is a generic instead.
Value buildExpansion(Emitter &B, Value Source, RankedTensorType Ty,
                     ArrayRef<ReassociationIndices> Groups, ArrayRef<OpFoldResult> Sizes);

/// Copies the body of a linalg operation, and returns what the copy yields. `Counters`, if given,
/// take the place of `linalg.index`.
SmallVector<Value> inlineBody(Emitter &B, linalg::LinalgOp Op, ValueRange Arguments,
                              ValueRange Counters = {});

} // namespace mlir::kinase

#endif
