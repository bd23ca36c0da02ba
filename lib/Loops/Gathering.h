// Makes the inner loops of a reverse sweep fit for the vectoriser.
//
// Where the primal reads neighbours, its adjoint adds to them, and each iteration then waits for
// the one before. After a test that its streams do not overlap, such a loop
//  - counts upwards, if its iterations commute;
//  - keeps the neighbours in registers, so that each is loaded and stored once: a gather;
//  - tells LLVM what the test has shown.
//
// LoopAccessAnalysis can't supply that test. It compares no two rows of one array, whose distance
// is not a constant, once it has found the dependence between neighbours that is removed here.
#ifndef KINASE_LOOPS_GATHERING_H
#define KINASE_LOOPS_GATHERING_H

#include "llvm/IR/PassManager.h"

namespace kinase {

void gatherSums(llvm::Function &F, llvm::FunctionAnalysisManager &Analyses);

} // namespace kinase

#endif
