// The entry points that are no requests, but say something about the code around them.
#ifndef KINASE_REQUESTS_HINTS_H
#define KINASE_REQUESTS_HINTS_H

#include "llvm/IR/Module.h"

namespace kinase {

class Target;

/// Puts them in the terms that the analyses know, and reports those that Kinase does not have.
void lowerHints(llvm::Module &M, const Target *Machine);

} // namespace kinase

#endif
