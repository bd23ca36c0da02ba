// The derivatives of threads that are started one by one. NormalForm/Spawns turns a start into a
// spawn, Analysis/Spawns says what runs at the same time, and the emitters differentiate what one
// thread does.
#ifndef KINASE_LIBRARY_THREADS_THREADS_H
#define KINASE_LIBRARY_THREADS_THREADS_H

#include "Core/Derivative.h"

#include "llvm/Support/Error.h"

namespace kinase {

/// Emits the derivative of a spawn, which spawns that of its callee.
llvm::Error defineSpawn(const Emission &E);

/// The arena to give to a request's gradient, in the place of the one that the request has opened.
llvm::Value *arenaForRoot(llvm::IRBuilderBase &B, const DerivativeKey &Root, llvm::Value *Opened);

/// Replaces spawns by calls to their run-time support, and links that in. It needs OpenMP's
/// and the target's, which have to follow.
void expandSpawns(llvm::Module &M);

} // namespace kinase

#endif
