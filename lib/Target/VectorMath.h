// glibc's libmvec has 512-bit functions, which LLVM's table for `-fveclib=libmvec` lacks.
#ifndef KINASE_TARGET_VECTORMATH_H
#define KINASE_TARGET_VECTORMATH_H

#include "llvm/Analysis/TargetLibraryInfo.h"

namespace kinase {

/// Offers them to the vectoriser wherever it has the 256-bit ones and the CPU has AVX-512.
void offerWideVectorMath(llvm::Function &F, const llvm::TargetLibraryInfo &Library);

} // namespace kinase

#endif
