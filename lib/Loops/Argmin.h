// Keeps derivatives out of the search for a minimum or maximum.
//
// A loop that only looks for the best of its candidates is made to note the argmin: the iteration
// that won. That one is computed again after the loop, and the result takes its derivative from
// there alone.
#ifndef KINASE_LOOPS_ARGMIN_H
#define KINASE_LOOPS_ARGMIN_H

#include "Loops/Plan.h"

#include "llvm/IR/PassManager.h"

namespace kinase {

void recomputeArgmins(llvm::Function &F, llvm::FunctionAnalysisManager &Analyses, LoopPlans &Plans);

} // namespace kinase

#endif
