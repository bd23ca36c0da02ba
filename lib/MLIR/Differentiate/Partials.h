// The table of scalar partials in lib/Rules, applied to MLIR's reals and complex numbers.
//
// Note [Complex numbers]. A complex number is a pair of reals. Its adjoint is the pair of their
// adjoints, dL/dx + i dL/dy, so reverse mode is the transpose of forward mode under Re(conj(a) b).
// Where a tangent is multiplied by f'(z), an adjoint is therefore multiplied by conj(f'(z)).
#ifndef KINASE_MLIR_DIFFERENTIATE_PARTIALS_H
#define KINASE_MLIR_DIFFERENTIATE_PARTIALS_H

#include "MLIR/Dialect/Dialect.h"
#include "MLIR/Support/Values.h"

namespace mlir::kinase {

/// A row of the table, and the operations that it describes. The complex one may be empty.
struct TableOperation {
  StringLiteral Row, Real, Complex;
};
ArrayRef<TableOperation> tableOperations();

/// A row, and the point at which to take its partials.
struct ScalarPoint {
  StringRef Row;
  SmallVector<Value, 3> Operands;
  Value Result;
  /// The result may be unused, so even a product may meet a change of zero with a NaN.
  bool MayBeDropped = false;
};

/// For a result of an operation that is in the table, or of `math.sincos`, which is two rows.
ScalarPoint pointOf(Value Result);

bool variesWith(const ScalarPoint &At, unsigned Operand);

/// Multiplies a change by the partial for one operand. A change of zero gives zero even where the
/// partial is singular, and a null change gives null.
Value applyPartial(Emitter &B, const ScalarPoint &At, unsigned Operand, Value Change,
                   Mode Direction);

/// The condition under which a maximum or a minimum takes its derivative from this operand.
Value whereChosen(Emitter &B, const ScalarPoint &At, unsigned Operand);

} // namespace mlir::kinase

#endif
