// Rewrites libc's memory functions into allocating, releasing, copying and filling.
#ifndef KINASE_LOWERING_MEMORYCALLS_H
#define KINASE_LOWERING_MEMORYCALLS_H

#include "llvm/IR/IRBuilder.h"

namespace kinase {

bool lowerMemoryCalls(llvm::Function &F);

/// The bytes of `Count` elements. If that overflows, it is more than any allocator gives.
llvm::Value *createArrayBytes(llvm::IRBuilderBase &B, llvm::Value *Count, llvm::Value *Size);

} // namespace kinase

#endif
