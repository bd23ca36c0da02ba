// Runs a loop only if a test holds on entry, and a copy of it if not.
//
// LLVM's LoopVersioning does that for the tests of LoopAccessAnalysis alone, and for a loop with
// one exit. This takes any test and any nest, and shares the cloning with it.
#ifndef KINASE_LOOPS_VERSIONER_H
#define KINASE_LOOPS_VERSIONER_H

#include "llvm/Analysis/LoopAnalysisManager.h"
#include "llvm/Analysis/LoopInfo.h"

namespace kinase {

using LoopAnalyses = llvm::LoopStandardAnalysisResults;

LoopAnalyses loopAnalysesOf(llvm::Function &F, llvm::FunctionAnalysisManager &Analyses);

/// Makes ScalarEvolution forget `L`, the loops in it, and the loops that it can leave.
void forgetNest(const llvm::Loop &L, llvm::ScalarEvolution &SE);

bool canCopy(const llvm::Loop &L, unsigned MostInstructions);

/// Returns the copy. Both versions are in simplified form, and the analyses are up to date.
llvm::Loop &versionLoop(llvm::Loop &L, llvm::Value *Test, LoopAnalyses &A);

/// Puts a copy out of the way, as it is not worth the vectoriser's or the unroller's time.
void markAsRare(llvm::Loop &Copy);

} // namespace kinase

#endif
