// A launch passes an array of pointers to the kernel's arguments. In the normal form it passes
// their scalars instead, to a function that has a rule. A *launcher* takes the one to the other.
#ifndef KINASE_LIBRARY_CUDA_LAUNCHERS_H
#define KINASE_LIBRARY_CUDA_LAUNCHERS_H

#include "Library/Cuda/Families.h"

namespace kinase::cuda {

struct Launcher {
  /// Its parameters are those up to `KinaseFirstScalar`, and then these.
  llvm::Function *Ruled;
  llvm::SmallVector<Scalar> Scalars;
};

/// Nothing if the stub does not show the types of the kernel's parameters.
std::optional<Launcher> createLauncher(llvm::Function &Stub);

void eraseLaunchers(llvm::Module &M);

} // namespace kinase::cuda

#endif
