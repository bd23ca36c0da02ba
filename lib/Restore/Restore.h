// Gives loops that were optimised before Kinase saw them the shape that they have in the source.
//
// The planner looks for one loop that fills an array or adds up a sum. The unroller and the
// vectoriser leave two or three, each of which does a part. Once they are one again, the derivative
// is planned, unrolled and vectorised as any other. A loop is left alone when in doubt.
#ifndef KINASE_RESTORE_RESTORE_H
#define KINASE_RESTORE_RESTORE_H

#include "llvm/IR/PassManager.h"

namespace kinase {

/// For a private copy that is not simplified yet.
void restoreLoops(llvm::Function &F, llvm::FunctionAnalysisManager &Analyses);

} // namespace kinase

#endif
