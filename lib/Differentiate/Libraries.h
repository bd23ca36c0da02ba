// Where each library that has derivatives of its own takes part.
#ifndef KINASE_DIFFERENTIATE_LIBRARIES_H
#define KINASE_DIFFERENTIATE_LIBRARIES_H

#include "Differentiate/Primal.h"

namespace kinase {

/// Any of these may be null.
struct LibraryHooks {
  /// Comes before any function is copied.
  void (*AddRules)(llvm::Module &, Registry &) = nullptr;
  /// Runs once on the normal form.
  Rewrite *Prepare = nullptr;
  /// Runs on each analysed version of the code, until it changes nothing.
  Rewrite *Repair = nullptr;
  /// Comes after the last derivative, for run-time support that takes more than linking.
  void (*Link)(ModuleContext &) = nullptr;
};

llvm::ArrayRef<LibraryHooks> libraries();

/// Comes after the last derivative. Until then the run-time support is abstract, so that an outer
/// derivative knows it by its names, or is refused.
void linkRuntimes(ModuleContext &C);

} // namespace kinase

#endif
