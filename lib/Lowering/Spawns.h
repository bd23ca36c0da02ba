// Threads in the normal form:
//  - the start of a thread is a spawn (see Rules/ThreadRoutines.h), which the analyses follow like
//    any other call;
//  - `call_once` is a direct call between two that stand for a lock.
// The models in Rules/Models/Threads.c and CxxThreads.cpp do most of that.
#ifndef KINASE_LOWERING_SPAWNS_H
#define KINASE_LOWERING_SPAWNS_H

#include "llvm/IR/Function.h"

namespace kinase {

/// Rewrites what no model can stand for, in a private copy that has not been simplified yet.
void lowerThreadIdioms(llvm::Function &Copy, const llvm::Function &Source);

/// Makes the spawns. That comes last, when the functions that they run are most likely to be known.
void createSpawns(llvm::Function &Copy);

} // namespace kinase

#endif
