// The shape of control flow in the normal form.
//
// A function has one exit block, where its reverse sweep starts. Usually that is the block of its
// only `ret`. In a *catchable* function, whose exceptions a caller may catch and go on from, every
// exception passes through the exit block too, which then either returns or resumes.
#ifndef KINASE_NORMALFORM_CONTROLFLOW_H
#define KINASE_NORMALFORM_CONTROLFLOW_H

#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/PassManager.h"

namespace kinase {

/// Removes unreachable blocks, merges the returns, makes loops reducible where that is possible,
/// and gives each invoke a normal destination of its own.
void normalizeControlFlow(llvm::Function &F, llvm::FunctionAnalysisManager &Analyses);

/// Puts loops in simplified and LCSSA form. No phi stands for an invoke in its normal destination.
void closeLoops(llvm::Function &F, llvm::FunctionAnalysisManager &Analyses);

/// Both of these, and takes aggregates apart: what a changed function needs to be in normal form.
void giveFinalShape(llvm::Function &F, llvm::FunctionAnalysisManager &Analyses);

/// How the phi of a loop's header advances, if that is by a fixed step. Otherwise null.
const llvm::SCEVAddRecExpr *inductionOf(llvm::PHINode &Phi, llvm::ScalarEvolution &SE);

void makeCatchable(llvm::Function &F, llvm::Constant *Personality);

/// Null if the function never returns.
llvm::ReturnInst *findReturn(llvm::Function &F);

using BlockSet = llvm::SmallPtrSet<const llvm::BasicBlock *, 32>;

/// The blocks from which the `ret` can be reached. Only they have a reverse.
BlockSet findLiveBlocks(llvm::Function &F);

/// Whether the function may still return after the call has thrown.
bool isCaught(const llvm::CallBase &Call, const BlockSet &Live);

} // namespace kinase

#endif
