// Sums that a loop carries and nothing in it looks at.
#ifndef KINASE_ANALYSIS_REDUCTIONS_H
#define KINASE_ANALYSIS_REDUCTIONS_H

#include "Loops/Summary.h"

namespace kinase {

/// Whether the value reaches nothing but the function's result, and that linearly. No derivative
/// then depends on it.
bool isOnlyReturned(const llvm::Instruction &V,
                    llvm::function_ref<bool(const llvm::Value *)> IsVaried);

} // namespace kinase

#endif
