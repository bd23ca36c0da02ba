// The choices that make vectors of a nest: batches of its iterations, and copies of its rows.
#ifndef KINASE_LOOPS_PLANNER_VECTORS_H
#define KINASE_LOOPS_PLANNER_VECTORS_H

#include "Loops/Lanes.h"

namespace kinase {

/// For independent iterations. `MayReorder` says that their sums may be added up in another order.
void planBatches(const Lanes &Across, bool MayReorder, LoopPlan &Plan,
                 llvm::FunctionAnalysisManager &Analyses);

using ChangeTest = llvm::function_ref<bool(const llvm::Loop &, const llvm::LoadInst &)>;

/// Says whether the load, in an innermost loop, gains from a copy of what it reads. `IsSaved` says
/// that each value would otherwise go on the tape. `Batch` is that of a loop around it, or null.
bool planCopy(llvm::LoadInst &Load, bool IsSaved, const Lanes *Batch, ChangeTest MayChange,
              LoopPlan &Plan, llvm::FunctionAnalysisManager &Analyses);

/// Gathers the lanes' own rows once, where an outer loop would gather them again and again.
void planPacking(llvm::LoadInst &Load, const Lanes &Batch, LoopPlan &Plan,
                 llvm::FunctionAnalysisManager &Analyses);

} // namespace kinase

#endif
