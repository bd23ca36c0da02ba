// Cuts very long functions into pieces.
//
// A gradient keeps far more values alive than its primal does, and LLVM's optimiser and register
// allocator take time that is quadratic in those. In pieces of bounded size it stays linear.
#ifndef KINASE_NORMALFORM_PIECES_H
#define KINASE_NORMALFORM_PIECES_H

#include "llvm/IR/Function.h"

namespace kinase {

/// Returns the functions that stretches of `F` have been moved to.
llvm::SmallVector<llvm::Function *> cutIntoPieces(llvm::Function &F);

} // namespace kinase

#endif
