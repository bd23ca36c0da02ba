// The mark on a `select` that tests whether a pointer has a shadow: see Shadow/Guards.h.
#ifndef KINASE_CORE_GUARD_H
#define KINASE_CORE_GUARD_H

#include "llvm/IR/Instructions.h"

namespace kinase {

inline constexpr llvm::StringLiteral GuardMetadata = "kinase.guard";

inline bool isGuard(const llvm::SelectInst &Select) { return Select.hasMetadata(GuardMetadata); }

} // namespace kinase

#endif
