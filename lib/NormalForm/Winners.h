// Keeps derivatives out of the search for a minimum or maximum.
//
// A loop that only looks for the best of its candidates is made to note which iteration won. That
// one is computed again after the loop, and the result takes its derivative from there alone.
#ifndef KINASE_NORMALFORM_WINNERS_H
#define KINASE_NORMALFORM_WINNERS_H

#include "llvm/IR/PassManager.h"

namespace kinase {

void recomputeWinners(llvm::Function &F, llvm::FunctionAnalysisManager &Analyses);

} // namespace kinase

#endif
