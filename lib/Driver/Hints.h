// The entry points that are no requests, but say something about the code around them.
#ifndef KINASE_DRIVER_HINTS_H
#define KINASE_DRIVER_HINTS_H

#include "Core/CallRule.h"

#include "llvm/IR/Module.h"

namespace kinase {

class Target;

/// Puts them in the terms that the analyses know, and reports those that Kinase does not have.
void lowerHints(llvm::Module &M, const Target *Machine);

/// The function in normal form, or a copy in which each `__enzyme_iter` has had its extra count
/// added once more. So each level of a nested derivative adds it.
llvm::Function &addExtraIterations(llvm::Function &Normal, const Registry &Registered, Mode M);

/// Replaces those that an outer derivative still had to see.
void lowerLateHints(llvm::Module &M);

} // namespace kinase

#endif
