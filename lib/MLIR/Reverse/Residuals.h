// What the reverse of a block needs from its first run.
//
// The rules emit the reverse of a loop's body or of a branch as if it could see the values of the
// forward block. Each such value is then either computed again, or is a *residual*, which the
// forward block has to save. Residuals are:
//
// - the block's arguments;
// - results that depend on effects, and might differ the second time;
// - what is read from a tensor that a loop updates in part. To compute that again would take a copy
//   of the whole tensor for each iteration.
#ifndef KINASE_MLIR_REVERSE_RESIDUALS_H
#define KINASE_MLIR_REVERSE_RESIDUALS_H

#include "MLIR/Support/Values.h"

namespace mlir::kinase {

struct Residual {
  Value Forward;
  /// Stands for it in the reverse block, until `supply` replaces that.
  Value Placeholder;

  void supply(Value Saved) const;
};

/// Makes the reverse block use nothing of the forward block, and returns what it lacks for that.
SmallVector<Residual> separate(Block &Forward, Block &Reverse);

/// Separates the branches of `Reverse` from those of `Forward`, which gets a result for each
/// residual. Returns what `Forward` has become.
scf::IfOp separate(scf::IfOp Forward, scf::IfOp Reverse);

} // namespace mlir::kinase

#endif
