// Rules for BLAS and LAPACK. docs/libraries.md lists the routines.
#ifndef KINASE_LIBRARY_BLAS_BLAS_H
#define KINASE_LIBRARY_BLAS_BLAS_H

#include "Core/CallRule.h"

namespace kinase {

/// Gives rules to the routines that the program neither defines nor has rules of its own for.
void addBlasRules(llvm::Module &M, Registry &Registered);

} // namespace kinase

#endif
