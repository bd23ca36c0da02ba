// Implicit derivatives for the solves of <kinase/solvers.h>. Solve.c explains the method.
#ifndef KINASE_LIBRARY_IMPLICIT_IMPLICIT_H
#define KINASE_LIBRARY_IMPLICIT_IMPLICIT_H

#include "Core/CallRule.h"

namespace kinase {

/// Replaces each solve with ordinary code, hints and requests, which are still to be served.
void expandSolves(llvm::Module &M, Registry &Registered);

void linkImplicitRuntime(llvm::Module &M);

} // namespace kinase

#endif
