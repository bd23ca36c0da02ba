// Enzyme's command-line flags. Clang rejects an unknown one, so all of them parse; these have an
// effect.
#ifndef KINASE_SUPPORT_ENZYMEFLAGS_H
#define KINASE_SUPPORT_ENZYMEFLAGS_H

#include "llvm/IR/LLVMContext.h"
#include "llvm/Support/CommandLine.h"

namespace kinase::flags {

extern llvm::cl::opt<bool> Enable;
extern llvm::cl::opt<bool> StrongZero;
extern llvm::cl::opt<bool> RuntimeError;

/// Fails the compilation if a flag is given that would change results in a way that Kinase lacks.
void reportRefused(llvm::LLVMContext &Context);

} // namespace kinase::flags

#endif
