// Removes a temporary array that one nest fills, and one loop then *folds* into a few values:
//
//     for (i...) for (j...) t[i * m + j] = f(i, j);
//     for (k...) sum += g(t[k], k);             =>    for (i...) for (j...) sum += g(f(i, j), k);
//
// Both go through the array in order, so the fold keeps its rounding. What is left of a flat loop
// is a fold in its turn, so a chain of temporaries goes from its end.
#ifndef KINASE_LOOPS_FUSION_H
#define KINASE_LOOPS_FUSION_H

#include "Loops/Plan.h"

#include "llvm/IR/PassManager.h"

namespace kinase {

/// Removes the first such array, and says whether there was one. The function then needs
/// simplifying.
bool fuseTemporary(llvm::Function &F, llvm::FunctionAnalysisManager &Analyses, LoopPlans &Plans);

/// A guess at whether the callee makes, fills or folds an array of its caller's.
bool mayHandleTemporary(const llvm::CallBase &Call);

} // namespace kinase

#endif
