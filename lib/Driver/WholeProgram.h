// Derivatives across source files, which are taken in the linker under full link-time optimisation.
#ifndef KINASE_DRIVER_WHOLEPROGRAM_H
#define KINASE_DRIVER_WHOLEPROGRAM_H

#include "llvm/IR/PassManager.h"

namespace kinase {

enum class Outcome : uint8_t { Untouched, Replaced, Postponed };

/// Replaces the requests of a module as the front end made it, or postpones them until it is
/// linked. The optimiser must then leave it alone.
Outcome replaceOrPostpone(llvm::Module &M, llvm::FunctionAnalysisManager &Analyses);

/// Replaces the requests of the linker's merged module. Returns whether there is code now that the
/// optimiser has not seen.
bool replaceInWholeProgram(llvm::Module &M, llvm::FunctionAnalysisManager &Analyses);

} // namespace kinase

#endif
