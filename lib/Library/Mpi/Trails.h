// Notes how a program comes to the buffer of each persistent request: see `MpiTrailStep`.
//
// `MPI_Send_init(&grid->u[n], ...)` shows that the buffer lies in the array that `grid->u` points
// to. That is lost when the call returns, and a later derivative needs it to find the shadow.
#ifndef KINASE_LIBRARY_MPI_TRAILS_H
#define KINASE_LIBRARY_MPI_TRAILS_H

#include "llvm/IR/InstrTypes.h"
#include "llvm/IR/PassManager.h"

namespace kinase::mpi {

inline constexpr llvm::StringLiteral TrailFunction = "kinase_mpi_trail";

/// For a function that has been simplified. Says whether it had requests that left no trail yet.
bool leaveTrails(llvm::Function &F);

/// For the user's own functions. Those that make requests are simplified first, at any level.
void leaveTrailsInSetUp(llvm::Module &M, llvm::FunctionAnalysisManager &Analyses);

} // namespace kinase::mpi

#endif
