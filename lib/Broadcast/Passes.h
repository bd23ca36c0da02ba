// Passes that make broadcast loops countable and their indices affine. docs/loops.md describes
// them.
#ifndef KINASE_BROADCAST_PASSES_H
#define KINASE_BROADCAST_PASSES_H

#include "llvm/ADT/StringRef.h"
#include "llvm/IR/PassManager.h"

namespace kinase {

/// Adds the whole pipeline, `kinase-canonicalize-loops`, to `FPM`.
void addLoopCanonicalization(llvm::FunctionPassManager &FPM);

/// Adds the pipeline or the single pass called `Name` to `FPM`, if there is one.
bool parseLoopPass(llvm::StringRef Name, llvm::FunctionPassManager &FPM);

} // namespace kinase

#endif
