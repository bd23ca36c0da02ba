// Runs independent iterations side by side, one in each lane of a vector.
//
// LLVM vectorises only innermost loops, which are often short or serial. Across the iterations of
// the loop around them they vectorise as they stand, and so does their derivative, which is taken
// afterwards.
#ifndef KINASE_LOOPS_BATCH_H
#define KINASE_LOOPS_BATCH_H

#include "Loops/Lanes.h"

namespace kinase {

/// A function like an outlined iteration that does `Size` of them. The lanes add to the reductions
/// in their order. `ScratchBytes` are among the outliner's inputs.
llvm::Expected<llvm::Function *> createBatch(const Lanes &Across, const Outliner &Outline,
                                             llvm::ArrayRef<llvm::Value *> ScratchBytes,
                                             unsigned Size,
                                             llvm::FunctionAnalysisManager &Analyses);

} // namespace kinase

#endif
