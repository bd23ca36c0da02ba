// The derivatives of threads. The lowerings turn a parallel region of OpenMP into a *fork*, and the
// start of one thread into a *spawn*. Analysis/Teams and Analysis/Spawns say what the threads share
// and what runs at the same time, and the emitters differentiate what one thread does.
#ifndef KINASE_LIBRARY_THREADS_THREADS_H
#define KINASE_LIBRARY_THREADS_THREADS_H

#include "Core/Derivative.h"

#include "llvm/IR/PassManager.h"
#include "llvm/Support/Error.h"

namespace kinase {

/// Emits the derivative of a fork or a spawn, which forks or spawns that of its callee.
llvm::Error defineLaunch(const Emission &E);

/// The arena to give to a request's gradient, in the place of the one that the request has opened.
llvm::Value *arenaForRoot(llvm::IRBuilderBase &B, const DerivativeKey &Root, llvm::Value *Opened);

/// Replaces forks, spawns and the other abstract operations of threads by calls to their run-time
/// support.
void expandThreads(llvm::Module &M, llvm::FunctionAnalysisManager &Analyses);

/// Expands the notes and the additions that Reverse/ThreadOrder has emitted.
void expandPlannedSums(llvm::Function &F, llvm::FunctionAnalysisManager &Analyses);

} // namespace kinase

#endif
