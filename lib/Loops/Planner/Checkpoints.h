// Chooses the loops that get the code for checkpointing. Whether one uses it is decided as it runs.
//
// That code costs compile time, and a little each time that the loop starts. It gains only in a
// *time loop*, whose steps work on the same state again and again, so that its tape can outgrow all
// that the primal holds. A request with a budget of its own has it for each outermost loop.
#ifndef KINASE_LOOPS_PLANNER_CHECKPOINTS_H
#define KINASE_LOOPS_PLANNER_CHECKPOINTS_H

#include "Loops/Planner/Footprint.h"

namespace kinase {

/// Comes after all other choices, and may withdraw those that it conflicts with.
void planCheckpoints(const ActivityAnalysis &Activity, const Overwrites &Memory,
                     const NodeUses &Nodes, LoopPlans &Plans,
                     llvm::FunctionAnalysisManager &Analyses,
                     llvm::function_ref<bool(const Footprint &)> FillsTape);

} // namespace kinase

#endif
