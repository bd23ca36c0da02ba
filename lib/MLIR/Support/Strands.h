// How values pass through `scf.for`, `scf.if` and `scf.while`.
#ifndef KINASE_MLIR_SUPPORT_STRANDS_H
#define KINASE_MLIR_SUPPORT_STRANDS_H

#include "MLIR/Support/Values.h"

namespace mlir::kinase {

/// Operands that are handed on, and the arguments and results that take them. One value that a loop
/// carries is a strand from its initial and yielded values to its argument and result.
struct Strand {
  SmallVector<OpOperand *, 2> Sources;
  SmallVector<Value, 2> Values;
};

inline bool hasStrands(Operation *Op) { return isa<scf::ForOp, scf::IfOp, scf::WhileOp>(Op); }

/// In the order of their operands and values. Other operations have none.
SmallVector<Strand> strandsOf(Operation *Op);

inline void appendOperands(Operation *Op, ValueRange More) {
  Op->insertOperands(Op->getNumOperands(), More);
}

/// Replaces the operation with one that has the same regions and more results.
Operation *appendResults(Operation *Op, TypeRange More);

} // namespace mlir::kinase

#endif
