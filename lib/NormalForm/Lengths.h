// Recovers the length of a container that has just been made.
//
// A vector's constructor leaves its end as a phi of the places where the initialisation may stop,
// and `size()` subtracts the beginning from that. Loops over one vector then seem to have nothing
// to do with its block, nor with each other.
#ifndef KINASE_NORMALFORM_LENGTHS_H
#define KINASE_NORMALFORM_LENGTHS_H

#include "llvm/IR/PassManager.h"

namespace kinase {

/// Says if it has changed anything. The control flow stays as it is.
bool recoverLengths(llvm::Function &F, llvm::FunctionAnalysisManager &Analyses);

} // namespace kinase

#endif
