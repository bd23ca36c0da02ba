// Code that looks for the first of some floats that differs from what it is compared with.
//
// In `if (std::equal(x, x + n, last)) return cached;` the comparisons decide the shortcut only
// through the flow of control: by the way into a phi of flags, or by the exit from a loop. Such
// code is rewritten so that the comparisons are among the operands of what they decide.
#ifndef KINASE_SHORTCUTS_SEARCHES_H
#define KINASE_SHORTCUTS_SEARCHES_H

#include "llvm/IR/PassManager.h"

namespace kinase::shortcuts {

/// Rewrites `Root` and its callees in place. They stay in normal form, and compute the same.
void exposeSearches(llvm::Function &Root, llvm::FunctionAnalysisManager &Analyses);

} // namespace kinase::shortcuts

#endif
