// Rewrites libc's memory functions into allocating, releasing, copying and filling.
#ifndef KINASE_CANONICALIZE_MEMORYCALLS_H
#define KINASE_CANONICALIZE_MEMORYCALLS_H

#include "llvm/IR/Function.h"

namespace kinase {

bool lowerMemoryCalls(llvm::Function &F);

} // namespace kinase

#endif
