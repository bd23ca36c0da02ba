// The derivatives of OpenMP's parallel regions. NormalForm/OpenMP turns a region into a fork,
// Analysis/Teams says what its threads share, and the emitters differentiate what one thread does.
#ifndef KINASE_LIBRARY_OPENMP_OPENMP_H
#define KINASE_LIBRARY_OPENMP_OPENMP_H

#include "Core/Derivative.h"

#include "llvm/IR/PassManager.h"
#include "llvm/Support/Error.h"

namespace kinase {

/// Emits the derivative of a fork, which forks that of its callee.
llvm::Error defineFork(const Emission &E);

/// Replaces forks and the other abstract operations of teams by calls to libomp, and links in their
/// run-time support. That needs the target's, which has to follow.
void expandOpenMP(llvm::Module &M, llvm::FunctionAnalysisManager &Analyses);

namespace openmp {
/// Expands the notes and the additions that Reverse/ThreadOrder has emitted.
void expandPlannedSums(llvm::Function &F, llvm::FunctionAnalysisManager &Analyses);
} // namespace openmp

} // namespace kinase

#endif
