// Rewrites library calls, intrinsics and idioms into operations that have derivatives.
#ifndef KINASE_LOWERING_LOWERING_H
#define KINASE_LOWERING_LOWERING_H

#include "llvm/IR/Function.h"

namespace kinase {

/// Returns whether `F` changed, which it does not the second time. Values and debug locations are
/// kept. Blocks may be split, and an `invoke` may become a call.
bool lowerLibraryCalls(llvm::Function &F);

} // namespace kinase

#endif
