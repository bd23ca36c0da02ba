// Gives a loop over the rows of a ragged array a version for when all are equally long.
//
// Each row of a `std::vector<std::vector<double>>` has a length of its own, though most such arrays
// are matrices. In that version the inner loops have one trip count, so rows can run side by side.
#ifndef KINASE_LOOPS_RAGGED_H
#define KINASE_LOOPS_RAGGED_H

#include "Loops/Plan.h"

namespace kinase {

/// Says whether there were any.
bool versionRaggedLoops(llvm::Function &F, llvm::FunctionAnalysisManager &Analyses,
                        LoopPlans &Plans);

} // namespace kinase

#endif
