// Index-set splitting: cuts a loop where a test of its counter changes.
//
//     for (i = 0; i < n; i++)                   for (i = 0; i < 1; i++) as before;
//       y[i] = (i > 0 ? x[i - 1] : 0)     =>    for (; i < n - 1; i++) y[i] = x[i - 1] + x[i + 1];
//            + (i < n - 1 ? x[i + 1] : 0);      for (; i < n; i++) as before;
//
// The *interior* has no branches and linear addresses, so its loads need not be taped one by one,
// and both sweeps vectorise. LLVM's passes for this come too late, and want one test of one form.
#ifndef KINASE_LOOPS_SPLITTING_H
#define KINASE_LOOPS_SPLITTING_H

#include "Loops/Plan.h"

namespace kinase {

/// Says whether it split any. Their tests are then constants, and their branches still there.
bool splitIndexSets(llvm::Function &F, llvm::FunctionAnalysisManager &Analyses, LoopPlans &Plans);

} // namespace kinase

#endif
