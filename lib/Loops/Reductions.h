// Makes a sum that is updated under branches add once:
//
//     if (c) sum += a; else if (d) sum -= b;     =>     sum += c ? a : d ? -b : -0.0;
//
// The vectoriser, batches and the search for seeds all know that form.
#ifndef KINASE_LOOPS_REDUCTIONS_H
#define KINASE_LOOPS_REDUCTIONS_H

#include "llvm/IR/PassManager.h"

namespace kinase {

/// Says whether that has left branches with empty arms.
bool mergeSteps(llvm::Function &F, llvm::FunctionAnalysisManager &Analyses);

} // namespace kinase

#endif
