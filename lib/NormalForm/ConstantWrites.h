// A call that passes on no derivative may still overwrite a float that has one, whose shadow must
// then be cleared. These rewrites put the writes that can be known in plain sight.
#ifndef KINASE_NORMALFORM_CONSTANTWRITES_H
#define KINASE_NORMALFORM_CONSTANTWRITES_H

#include "llvm/IR/PassManager.h"

namespace kinase {

/// Clears the memory in which a call that is not looked into is about to return its result.
void clearReturnSlots(llvm::Function &F);

/// Whether `turnIntoConstantWriter` is worth a try.
bool mayBePlainWriter(const llvm::Function &Inactive);

/// Turns a private copy of an inactive function into an ordinary one that writes and returns only
/// constants. Fails unless it overwrites its caller's floats without reading them, and leaves all
/// their pointers alone: a logger that grows a buffer must not be followed.
bool turnIntoConstantWriter(llvm::Function &Copy, llvm::FunctionAnalysisManager &Analyses);

} // namespace kinase

#endif
