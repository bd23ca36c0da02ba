// Kokkos in the normal form:
//  - views own their blocks by the operations of Note [Counted blocks];
//  - no call to the library copies floats, or is given an object that holds views;
//  - the scratch memory of a kernel is a block that its launch allocates.
#ifndef KINASE_LOWERING_KOKKOS_KOKKOS_H
#define KINASE_LOWERING_KOKKOS_KOKKOS_H

#include "llvm/IR/InstrTypes.h"

namespace kinase {

/// Rewrites a private copy that has not been simplified yet, before its OpenMP is.
void lowerKokkos(llvm::Function &Copy, const llvm::Function &Source);

namespace kokkos {
/// The calls in `F` to the functions of Kokkos that have one of these names.
llvm::SmallVector<llvm::CallBase *> callsNamed(llvm::Function &F,
                                               llvm::ArrayRef<llvm::StringRef> Names);

/// Sends the call to a function of Rules/Models/Kokkos.c.
void redirectToModel(llvm::CallBase &Call, llvm::StringRef Name);

void lowerScratch(llvm::Function &Copy);
} // namespace kokkos

} // namespace kinase

#endif
