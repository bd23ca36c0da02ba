// Gives allocas and heap blocks their zeroed shadows, and releases them, as `Placement` says.
// `Arena` is null in forward mode. In vector mode a block has a shadow for each direction, or one
// that is interleaved and as large as all those together.
#ifndef KINASE_SHADOW_ALLOCATIONS_H
#define KINASE_SHADOW_ALLOCATIONS_H

#include "Target/Target.h"

namespace kinase {

/// Returns the shadow. The local itself may be replaced.
llvm::Value *shadowLocal(const Emission &E, llvm::Value *Arena, llvm::AllocaInst &Local,
                         const ValueFacts &Facts);

/// Does for the shadow what a call of the library does for a block, and may replace the call.
/// `Shadow` is that of the block or the owner that the call takes, and is null at run time where
/// there is none. Returns the shadow of the result, or null.
llvm::Value *shadowAllocatorCall(const Emission &E, llvm::Value *Arena, llvm::CallBase &Call,
                                 const ValueFacts &Facts, llvm::Value *Shadow);

} // namespace kinase

#endif
