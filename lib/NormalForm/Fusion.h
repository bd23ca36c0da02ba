// Removes a temporary array that one nest fills, and one loop then *folds* into a few values:
//
//     for (i...) for (j...) t[i * m + j] = f(i, j);
//     for (k...) sum += g(t[k], k);             =>    for (i...) for (j...) sum += g(f(i, j), k);
//
// Both go through the array in order, so the fold keeps its rounding. What is left of a flat loop
// is a fold in its turn, so a chain of temporaries goes from its end.
#ifndef KINASE_NORMALFORM_FUSION_H
#define KINASE_NORMALFORM_FUSION_H

#include "llvm/IR/InstrTypes.h"
#include "llvm/IR/PassManager.h"

namespace kinase {

bool canFuseTemporaries(llvm::Function &F, llvm::FunctionAnalysisManager &Analyses);
void fuseTemporaries(llvm::Function &F, llvm::FunctionAnalysisManager &Analyses);

/// A guess at whether the callee makes, fills or folds an array of its caller's.
bool mayHandleTemporary(const llvm::CallBase &Call);

} // namespace kinase

#endif
