// Rules that users register, adapted to the calling convention of Kinase's own derivatives.
// docs/interface.md gives their signatures.
#ifndef KINASE_LIBRARY_USERRULES_H
#define KINASE_LIBRARY_USERRULES_H

#include "Core/CallRule.h"

namespace kinase {

std::unique_ptr<CallRule> createForwardRule(llvm::Function &Primal, llvm::Function &Rule);

/// A forward rule in two steps, of which the second takes the tape of the first.
std::unique_ptr<CallRule> createSplitRule(llvm::Function &Primal, llvm::Function &Forward,
                                          llvm::Function &Rule);

std::unique_ptr<CallRule> createReverseRule(llvm::Function &Primal, llvm::Function &Forward,
                                            llvm::Function &Backward);

} // namespace kinase

#endif
