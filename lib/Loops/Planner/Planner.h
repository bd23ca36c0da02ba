// Weighs the ways to differentiate each loop of a request (see `Choice`).
//
// A loop need not be taped if all that it carries is reductions and inactive values, and all active
// memory that it writes is *scratch*: nothing outside the loop reads it, and an iteration either
// allocates it or fills it completely before it reads any of it.
//  - Its iterations are reversed early if the adjoints of the totals are known (Analysis/Seeds.h).
//  - They are *independent* if it is counted, carries only reductions, writes nothing but scratch
//    and has no other effect. They can then run in batches.
//  - Independent iterations can be run again, if nothing that they read is overwritten later.
#ifndef KINASE_LOOPS_PLANNER_PLANNER_H
#define KINASE_LOOPS_PLANNER_PLANNER_H

#include "Analysis/ProgramFacts.h"
#include "Loops/Plan.h"

namespace kinase {

/// Outer loops come before those in them. No code is changed.
LoopPlans planLoops(Analyzed &Program, llvm::FunctionAnalysisManager &Analyses);

} // namespace kinase

#endif
