// Makes regions with one entry and one exit out of control flow that has none: hundreds of early
// returns, of cases in a switch, or of states in a machine.
#ifndef KINASE_NORMALFORM_WIDEFLOW_H
#define KINASE_NORMALFORM_WIDEFLOW_H

#include "llvm/IR/Function.h"

namespace kinase {

/// Returns the regions, each with its entry first. None takes in an instruction that must stay.
llvm::SmallVector<llvm::SmallVector<llvm::BasicBlock *>>
narrowWideFlow(llvm::Function &F, llvm::function_ref<bool(const llvm::Instruction &)> MustStay);

} // namespace kinase

#endif
