// Runs independent terms side by side, one in each lane of a vector.
//
// LLVM vectorises only innermost loops, which in a term are often short or serial. Across terms the
// same loops vectorise as they stand, and so does their derivative, which is taken afterwards.
#ifndef KINASE_REWRITES_BATCHES_H
#define KINASE_REWRITES_BATCHES_H

#include "NormalForm/Terms.h"

namespace kinase {

/// Computes the size of each scratch block before the loop, if each term can be given its own.
bool measureScratch(const Summation &S, const llvm::Loop &L, llvm::ScalarEvolution &SE,
                    Values &Sizes);

/// Has no function if the terms can't run in step, or would be no faster for it.
Batch createBatch(const Term &T, const Summation &S, llvm::ArrayRef<llvm::Value *> Sizes,
                  llvm::FunctionAnalysisManager &Analyses);

} // namespace kinase

#endif
