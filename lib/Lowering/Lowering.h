// Rewrites library calls, intrinsics and idioms into operations that have derivatives.
#ifndef KINASE_LOWERING_LOWERING_H
#define KINASE_LOWERING_LOWERING_H

#include "llvm/IR/IRBuilder.h"

namespace kinase {

/// Returns whether `F` changed, which it does not the second time. Values and debug locations are
/// kept. Blocks may be split, and an `invoke` may become a call.
bool lowerLibraryCalls(llvm::Function &F);

/// The bytes of `Count` elements. If that overflows, it is more than any allocator gives.
llvm::Value *createArrayBytes(llvm::IRBuilderBase &B, llvm::Value *Count, llvm::Value *Size);

/// Device code keeps the names of libdevice for the NVPTX target to read.
inline constexpr llvm::StringLiteral LibdevicePrefix = "__nv_";

} // namespace kinase

#endif
