// Carries out the plans for the loops of a request.
#ifndef KINASE_LOOPS_PLANNER_APPLY_H
#define KINASE_LOOPS_PLANNER_APPLY_H

#include "Analysis/CallTree.h"

namespace kinase {

/// A function in normal form that computes the same as the tree's root, and has a cheaper
/// derivative. Null if the plans change nothing. The tree's own functions are left as they are. A
/// choice that an earlier one turns out to be in the way of is withdrawn.
llvm::Function *applyPlans(LoopPlans &Plans, const CallTree &Tree, OutlinedIterations &Outlined,
                           llvm::FunctionAnalysisManager &Analyses);

} // namespace kinase

#endif
