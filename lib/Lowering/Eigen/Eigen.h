// Puts rules in the place of those algorithms of Eigen that are wrong or costly to trace.
#ifndef KINASE_LOWERING_EIGEN_EIGEN_H
#define KINASE_LOWERING_EIGEN_EIGEN_H

#include "llvm/IR/Function.h"

namespace kinase {

/// Rewrites the fresh private copy of a function, if that is one of them. Its values stay the same.
void modelEigen(llvm::Function &Copy, llvm::Function &Source);

} // namespace kinase

#endif
