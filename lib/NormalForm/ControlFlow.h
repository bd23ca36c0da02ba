// The shape of control flow in the normal form.
//
// A function has one exit block, where its reverse sweep starts. Usually that is the block of its
// only `ret`. In a *catchable* function, whose exceptions a caller may catch and go on from, every
// exception passes through the exit block too, which then either returns or resumes.
#ifndef KINASE_NORMALFORM_CONTROLFLOW_H
#define KINASE_NORMALFORM_CONTROLFLOW_H

#include "Support/Blocks.h"

namespace kinase {

/// Removes unreachable blocks, merges the returns, makes loops reducible where that is possible,
/// and gives each invoke a normal destination of its own.
void normalizeControlFlow(llvm::Function &F, llvm::FunctionAnalysisManager &Analyses);

/// That, closes the loops and takes aggregates apart: what a changed function needs to be in normal
/// form.
void giveFinalShape(llvm::Function &F, llvm::FunctionAnalysisManager &Analyses);

void makeCatchable(llvm::Function &F, llvm::Constant *Personality);

/// Whether the function may still return after the call has thrown.
bool isCaught(const llvm::CallBase &Call, const BlockSet &Live);

} // namespace kinase

#endif
