// Sums that a loop carries and nothing in it looks at.
#ifndef KINASE_ANALYSIS_REDUCTIONS_H
#define KINASE_ANALYSIS_REDUCTIONS_H

#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/LoopInfo.h"

namespace kinase {

using SumChain = llvm::SmallSetVector<llvm::Instruction *, 4>;

/// The header phi and all the partial sums that follow from it in one iteration, or nothing if the
/// phi is not such a sum. Only the last of them is used outside the loop. Its adjoint is the same
/// in every iteration, so it does not tie the iterations to an order.
SumChain findSum(llvm::PHINode &Phi, const llvm::Loop &L);

/// Whether the value reaches nothing but the function's result, and that linearly. No derivative
/// then depends on it.
bool isOnlyReturned(const llvm::Instruction &V,
                    llvm::function_ref<bool(const llvm::Value *)> IsVaried);

} // namespace kinase

#endif
