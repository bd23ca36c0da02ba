// Decides how the reverse sweep goes through the loops that are left to it.
#ifndef KINASE_LOOPS_PLANNER_REVERSAL_H
#define KINASE_LOOPS_PLANNER_REVERSAL_H

#include "Loops/Plan.h"

#include "llvm/IR/PassManager.h"

namespace kinase {

/// Fills in `Facts.Reversals`, from the rest of them.
void planReversals(FunctionFacts &Facts, bool IsRoot, LoopPlans &Plans,
                   llvm::FunctionAnalysisManager &Analyses);

} // namespace kinase

#endif
