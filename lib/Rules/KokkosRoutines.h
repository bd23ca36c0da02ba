// What the functions of Kokkos mean to a derivative, in its versions 3.4 to 4.
//
// Note [Counted blocks]
// The elements of a view lie in a block that belongs to a *record*, which counts its *owners*: the
// words in views that point to it. An owner whose lowest bit is set does not count. The library
// frees the block and the record with the last owner, out of sight.
//
// A shadow view may outlive the request and be destroyed by the caller, so it is an owner in its
// own right, and the counts of a record and its shadow are not related. The normal form therefore
// names the owner, and a derivative repeats each operation on the owner's shadow if there is one:
//
//     retain(owner)           counts it
//     record = drop(owner)    uncounts it, or else gives the record whose last owner it is
//     destroy(record)         frees that; in reverse mode, when the request ends
//     expect_none(owner)      stops the program if it counts
//
// A shadow that the caller can't see is in the arena of a gradient, and is not counted at all.
#ifndef KINASE_RULES_KOKKOSROUTINES_H
#define KINASE_RULES_KOKKOSROUTINES_H

#include "Rules/LibraryFunctions.h"

namespace kinase::kokkos {

inline constexpr llvm::StringLiteral RetainName = "kinase_counted_retain",
                                     DropName = "kinase_counted_drop",
                                     DestroyName = "kinase_counted_destroy",
                                     ExpectNoneName = "kinase_counted_expect_none";

/// Where a record holds the address and the size of its block, which starts with a header.
inline constexpr uint64_t BlockOffset = 8, SizeOffset = 16;
uint64_t headerBytes(const llvm::Module &M);

/// Whether the type is that of owners: a union that has two names for one address.
bool isOwner(const llvm::Type &Ty);
bool isMemberOfOwner(llvm::StringRef Symbol);

/// The name of a function within the namespace `Kokkos`, without template arguments. Else empty.
llvm::StringRef nameOf(llvm::StringRef Symbol);
llvm::StringRef nameOfCallee(const llvm::Value &V);

/// The row for a function, which holds even if a header gives it a body. Else null.
const LibraryFunction *findRow(const llvm::Function &F);

/// The function of Models/Kokkos.c with this name and type, or null. Each module gets one copy.
llvm::Function *findModel(llvm::Module &M, llvm::StringRef Name, llvm::FunctionType *Ty);

} // namespace kinase::kokkos

#endif
