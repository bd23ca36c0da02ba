// Variable arguments on x86-64, as ordinary memory that the caller fills and passes last.
#ifndef KINASE_LOWERING_VARIABLEARGUMENTS_H
#define KINASE_LOWERING_VARIABLEARGUMENTS_H

#include "llvm/IR/InstrTypes.h"

namespace kinase {

/// Lays out those of the call in a local, and returns the pointer that the callee's copy takes.
llvm::Value *packVariableArguments(llvm::CallBase &Call);

/// Has each `va_list` in the copy of `Source` read from what its last parameter points to.
void lowerArgumentLists(const llvm::Function &Source, llvm::Function &Copy);

} // namespace kinase

#endif
