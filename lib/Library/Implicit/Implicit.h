// Implicit derivatives for the solves of <kinase/solvers.h>. Solve.c explains the method.
#ifndef KINASE_LIBRARY_IMPLICIT_IMPLICIT_H
#define KINASE_LIBRARY_IMPLICIT_IMPLICIT_H

#include "Analysis/Config.h"
#include "NormalForm/NormalForm.h"
#include "Support/Diagnostics.h"

namespace kinase {

/// Replaces each solve with ordinary code, hints and requests, which are still to be replaced.
void expandSolves(llvm::Module &M, Registry &Registered);

/// Refuses the first solver that is seen to write active data which its equation reads.
llvm::Error checkSolvers(llvm::Function &Root, const Config &Q, const Registry &Registered,
                         Normalizer &Normal);

} // namespace kinase

#endif
