// The transformations behind the loop passes, one to a file. Each takes a loop in simplified form,
// keeps that form and the analyses up to date, and says whether it changed anything. None needs or
// keeps LCSSA, and none deletes a loop. What one leaves unused in the loop goes afterwards.
#ifndef KINASE_BROADCAST_TRANSFORMS_H
#define KINASE_BROADCAST_TRANSFORMS_H

#include "Loops/Versioner.h"

namespace kinase {

bool flattenCarries(llvm::Loop &L, LoopAnalyses &A);
bool threadCarries(llvm::Loop &L, LoopAnalyses &A);
bool rotateLoop(llvm::Loop &L, LoopAnalyses &A);
bool recomputeTests(llvm::Loop &L, LoopAnalyses &A);
bool splitOdometer(llvm::Loop &L, LoopAnalyses &A);
bool foldExitTests(llvm::Loop &L, LoopAnalyses &A);
bool splitFlatCounter(llvm::Loop &L, LoopAnalyses &A);
bool unpinIndices(llvm::Loop &L, LoopAnalyses &A);
bool versionOnStrides(llvm::Loop &L, LoopAnalyses &A);
bool dropShapeChecks(llvm::Loop &L, LoopAnalyses &A);
bool rewriteFinalIndices(llvm::Loop &L, LoopAnalyses &A);

/// Emits a missed-optimisation remark for each loop whose trip count is not known on entry.
bool reportUncountableLoops(llvm::Function &F, llvm::FunctionAnalysisManager &FAM);

} // namespace kinase

#endif
