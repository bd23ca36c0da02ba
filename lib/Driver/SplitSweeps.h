// A split request as the two sweeps of a gradient, with their arena on the heap.
#ifndef KINASE_DRIVER_SPLITSWEEPS_H
#define KINASE_DRIVER_SPLITSWEEPS_H

#include "Driver/Split.h"

namespace kinase {

/// `Q` must be split, and `Program` free of problems.
llvm::Error replaceByForwardSweep(const Request &R, const Config &Q, const ProgramFacts &Program,
                                  const SplitContext &C);

} // namespace kinase

#endif
