// Takes struct and array values apart, so that they only cross calls (see Support/Leaves.h).
#ifndef KINASE_NORMALFORM_AGGREGATES_H
#define KINASE_NORMALFORM_AGGREGATES_H

#include "llvm/IR/Function.h"

namespace kinase {

/// Each block of `F` must be reachable, and each invoke the only way to its normal destination.
void splitAggregates(llvm::Function &F);

} // namespace kinase

#endif
