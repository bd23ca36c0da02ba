// A derivative's frames are several times as large as its function's. So one that recurses, or that
// has large locals, runs on a larger stack of its own, which LargeStack.c lends it.
#ifndef KINASE_TARGET_LARGESTACK_H
#define KINASE_TARGET_LARGESTACK_H

#include "llvm/IR/Module.h"

namespace kinase {

/// Does that wherever the program, or a library of threads, calls a function that `IsAdded`. No
/// derivative can be taken of the result.
void moveToLargeStacks(llvm::Module &M, llvm::function_ref<bool(const llvm::Function &)> IsAdded);

} // namespace kinase

#endif
