// Chooses the arrays that a nest reads through views (see Loops/Views.h).
//
// A load is a candidate if the reverse sweep needs it, and it may be overwritten. It gets a view at
// the outermost loop where its bounds and those of the stores are known, provided that the nest
// reads each element many times, or that nothing after the nest writes there.
#ifndef KINASE_LOOPS_PLANNER_ARRAYS_H
#define KINASE_LOOPS_PLANNER_ARRAYS_H

#include "Loops/Plan.h"
#include "Loops/Planner/Footprint.h"

namespace kinase {

/// `Wanted` are the candidates in and below the loop. Those that get a view are taken out.
void planArrays(const llvm::Loop &L, const Footprint &Touched, const Overwrites &Memory,
                llvm::SmallVectorImpl<Site> &Wanted, LoopPlan &Plan,
                llvm::FunctionAnalysisManager &Analyses);

} // namespace kinase

#endif
