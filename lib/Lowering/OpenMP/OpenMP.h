// OpenMP in the normal form:
//  - a parallel region is a fork (see Rules/OpenMPRoutines.h), which the analyses follow like any
//    other call;
//  - no call to libomp reads or writes the program's memory, or calls back;
//  - reductions are ordinary code under a lock.
#ifndef KINASE_LOWERING_OPENMP_OPENMP_H
#define KINASE_LOWERING_OPENMP_OPENMP_H

#include "llvm/IR/InstrTypes.h"

namespace kinase {

/// Rewrites a private copy that has not been simplified yet.
void lowerOpenMP(llvm::Function &Copy);

/// Whether the callee has the statements of a region, and should be inlined into the fork's.
bool belongsInRegion(const llvm::CallBase &Call);

namespace openmp {
/// Whether Clang made the function of a region's statements.
bool isOutlinedRegion(const llvm::Function &F);

void lowerRegions(llvm::Function &Copy);

} // namespace openmp

} // namespace kinase

#endif
