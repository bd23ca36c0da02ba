// The changes of loop structure that several passes share. All keep the analyses up to date.
#ifndef KINASE_BROADCAST_SURGERY_H
#define KINASE_BROADCAST_SURGERY_H

#include "Broadcast/Indices.h"

namespace kinase {

/// Gives `L` and the loops around it exit blocks of their own again.
void dedicateExits(llvm::Loop &L, LoopAnalyses &A);

/// Makes `BB`, which has an `exitOutcome`, leave `L` on `Exit` instead. The old test stays behind.
void setExit(llvm::BasicBlock &BB, const llvm::Loop &L, Outcome Exit);

/// Makes `BB` leave `L` in the iteration `Last`, counted from 0, and returns the new counter.
llvm::PHINode *setCountedExit(llvm::BasicBlock &BB, const llvm::Loop &L, llvm::Value *Last);

/// Puts a new loop around `L`, whose latch must exit. `Carried` gives each header phi of `L` the
/// value with which it starts again. The new loop runs once until it is given an exit test.
llvm::Loop &wrapInLoop(llvm::Loop &L, llvm::ArrayRef<llvm::Value *> Carried, LoopAnalyses &A);

/// Removes the phis and the index arithmetic that a change has left trivial or unused in `L`.
void tidyNest(llvm::Loop &L, LoopAnalyses &A);

/// Whether `L` can be copied, and is small enough for `Copies` more of it.
bool canVersion(const llvm::Loop &L, unsigned Copies = 1);

/// Marks a copy that serves the rare cases, so that it is not versioned again.
void markAsFallback(llvm::Loop &L);

/// Whether `L`, or a loop around it, is marked so.
bool isInFallback(const llvm::Loop &L);

} // namespace kinase

#endif
