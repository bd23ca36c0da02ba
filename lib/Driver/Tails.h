// The slope of `tanh` needs an exponential only in the tails, and chooses it with a select. The
// back end turns a scalar select of that kind into a branch, but computes both arms of a vector's.
// Derivatives have been inlined by then, so this looks at all functions. It changes no value.
#ifndef KINASE_DRIVER_TAILS_H
#define KINASE_DRIVER_TAILS_H

#include "llvm/IR/Function.h"

namespace kinase {

/// Skips each such vector of exponentials where no lane chooses it. This comes after the
/// vectoriser, which would undo it. Says whether there were any.
bool skipUnusedTails(llvm::Function &F);

} // namespace kinase

#endif
