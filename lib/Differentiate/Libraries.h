// The rules and the run-time support of the libraries that have derivatives of their own.
#ifndef KINASE_DIFFERENTIATE_LIBRARIES_H
#define KINASE_DIFFERENTIATE_LIBRARIES_H

#include "Differentiate/Context.h"

namespace kinase {

/// Comes before any function is copied.
void addLibraryRules(llvm::Module &M, Registry &Registered);

/// Comes after the last derivative. Until then the run-time support is abstract, so that an outer
/// derivative knows it by its names, or is refused.
void linkRuntimes(ModuleContext &C);

} // namespace kinase

#endif
