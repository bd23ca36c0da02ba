// A persistent request may have been made long before the function starts it, so that no call in
// sight names its buffer. Such a function gets a frame of calls that tell the run-time support of
// all memory with a shadow, and the support looks for the buffer there: see Sessions.h. The frame
// also sees to it that no tangent is still on its way when the function returns.
#ifndef KINASE_LIBRARY_MPI_SESSION_H
#define KINASE_LIBRARY_MPI_SESSION_H

#include "Analysis/Activity.h"

#include "llvm/IR/PassManager.h"

namespace kinase::mpi {

void addSessionRules(llvm::function_ref<void(llvm::StringRef, std::unique_ptr<CallRule>)> Add);

/// The function to analyse instead of the root. Null if that needs no change.
llvm::Function *openSession(const ActivityAnalysis &Activity,
                            llvm::FunctionAnalysisManager &Analyses);

} // namespace kinase::mpi

#endif
