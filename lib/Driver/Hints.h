// The entry points that are no requests, but say something about the code around them.
#ifndef KINASE_DRIVER_HINTS_H
#define KINASE_DRIVER_HINTS_H

#include "llvm/IR/Module.h"

namespace kinase {

/// Puts them in the terms that the analyses know.
void lowerHints(llvm::Module &M);

/// Replaces those that mean one thing in a derivative and another in the program's own code.
void lowerLateHints(llvm::Module &M);

} // namespace kinase

#endif
