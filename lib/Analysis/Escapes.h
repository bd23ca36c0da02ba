// What the rest of the program does with memory that a request uses.
//
// `Subject` is the function that is differentiated, or a copy of it. The searches go through the
// program's own code, which need not have been optimised.
#ifndef KINASE_ANALYSIS_ESCAPES_H
#define KINASE_ANALYSIS_ESCAPES_H

#include "llvm/ADT/StringSet.h"
#include "llvm/IR/Module.h"

namespace kinase {

/// Whether other code gives a pointer, or memory that holds it, to a call that is not looked into.
bool isHandedOut(const llvm::Value &Pointer, const llvm::Function &Subject);

/// Whether such a call may reach the variable: so, by its name, or through a function that uses it.
bool isKnownOutside(const llvm::GlobalVariable &G, const llvm::Function &Subject);

/// Whether code other than these functions stores the variable's address in an object.
bool isStoredByCaller(const llvm::GlobalVariable &G, const llvm::StringSet<> &Differentiated);

/// Whether all that uses the variable runs only inside calls of `Subject`.
bool isUsedOnlyUnder(const llvm::GlobalVariable &G, const llvm::Function &Subject);

} // namespace kinase

#endif
