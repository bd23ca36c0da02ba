// Spares the tests of run-time activity for shadows that lie at a stride, which would be one for
// each direction of each pointer.
#ifndef KINASE_VECTORMODE_STRIDES_H
#define KINASE_VECTORMODE_STRIDES_H

#include "Target/Target.h"

namespace kinase {

/// Stops the program if the shadows start at null. If the stride is a positive constant, it also
/// does where one of them is the pointer itself, with one test, and tells the optimiser that none
/// is.
void expectStridedShadowsApart(llvm::Instruction &Request, llvm::Value *Pointer,
                               llvm::ArrayRef<llvm::Value *> Shadows, const Target &Machine);

} // namespace kinase

#endif
