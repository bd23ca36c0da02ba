// Rules for MPI. docs/parallel.md says what they promise.
#ifndef KINASE_LIBRARY_MPI_MPI_H
#define KINASE_LIBRARY_MPI_MPI_H

#include "Core/CallRule.h"

#include "llvm/IR/PassManager.h"

namespace kinase {

/// Gives a rule to each of MPI's routines in the module, unless the program has its own. The rules
/// of those that have no derivative refuse the calls that would need one.
void addMpiRules(llvm::Module &M, Registry &Registered);

/// Until this is called the support is abstract, so that a second derivative is refused. It uses
/// the target's support in turn.
void linkMpiRuntime(llvm::Module &M, llvm::FunctionAnalysisManager &Analyses);

} // namespace kinase

#endif
