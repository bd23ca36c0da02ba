// Brings the rules of Rules.c into a module, calling the library as the program does.
#ifndef KINASE_LIBRARY_BLAS_BINDING_H
#define KINASE_LIBRARY_BLAS_BINDING_H

#include "Library/Blas/Routines.h"

#include "llvm/IR/Module.h"

namespace kinase::blas {

/// The function of Rules.c that is called `kinase_blas_<Name>`, or null if there is none. `Integer`
/// is the type of CBLAS's dimensions.
llvm::Function *findRule(llvm::Module &M, Convention C, llvm::Type *Integer,
                         const llvm::Twine &Name);

} // namespace kinase::blas

#endif
