// Reverse mode: the forward sweep, its mirror image, and the tape between them.
#ifndef KINASE_REVERSE_GRADIENT_H
#define KINASE_REVERSE_GRADIENT_H

#include "Shadow/ShadowedBody.h"

#include "llvm/IR/PassManager.h"

namespace kinase {

void emitGradient(const Emission &E, llvm::FunctionAnalysisManager &Analyses);

} // namespace kinase

#endif
