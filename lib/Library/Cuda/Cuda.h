// The rules for kernel launches, and for the calls to CUDA and cuBLAS: see Note [Host requests].
#ifndef KINASE_LIBRARY_CUDA_CUDA_H
#define KINASE_LIBRARY_CUDA_CUDA_H

#include "Core/CallRule.h"

namespace kinase::cuda {

void addRules(llvm::Module &M, Registry &Registered);

/// Starts what lasts for a whole request, such as borrowed shadows, and has the arena end it.
void beginRequest(llvm::IRBuilderBase &B, const Target &Machine, llvm::Value *Arena);

/// Whether the function has calls that only a derivative can make.
bool needsDerivative(const llvm::Function &Normal);

void linkRuntime(llvm::Module &M);

} // namespace kinase::cuda

#endif
