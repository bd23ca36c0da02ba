// Using upstream's transformations without changing a derivative.
//
// At a tie, the derivative of a maximum or a minimum depends on the order of its operands. Upstream
// takes these operations to be commutative: folding moves constants to the right, and CSE merges
// max(a, b) with max(b, a).
#ifndef KINASE_MLIR_SUPPORT_TIES_H
#define KINASE_MLIR_SUPPORT_TIES_H

#include "MLIR/Upstream.h"

namespace mlir::kinase {

/// While it lives, the maxima and minima of floats under an operation are opaque.
class PinnedTies {
public:
  explicit PinnedTies(Operation *Root);
  PinnedTies(const PinnedTies &) = delete;
  ~PinnedTies();

private:
  Operation *Root;
};

/// Runs a flat list of upstream's passes on the operation, with its ties pinned, and without the
/// canonicalizations that change values.
LogicalResult runUpstream(Operation *Root, StringRef Pipeline);

} // namespace mlir::kinase

#endif
