// The accesses that give borrowed memory its derivatives (see Rewrites/BorrowedShadows.h).
//
// They mean something to one request only. They go when it has been served, so an outer derivative
// sees the program's own accesses, and the shadows of the twins as ordinary memory.
#ifndef KINASE_CORE_TWINS_H
#define KINASE_CORE_TWINS_H

#include "llvm/IR/IRBuilder.h"

namespace kinase {

/// The value `Read`, with the derivative of what lies at `Twin`.
llvm::Value *createTwinRead(llvm::IRBuilderBase &B, llvm::Value *Read, llvm::Value *Twin);
bool isTwinRead(const llvm::Value &V);

/// Says that only the shadow needs this store, copy or fill.
void markTwinWrite(llvm::Instruction &Write);

/// Says that the derivatives of the floats in this copy travel through twins.
void markTwinnedCopy(llvm::Instruction &Copy);
bool isTwinnedCopy(const llvm::Instruction &Copy);

/// Whether a pointer has a shadow at run time. It is for `Read`, a load or a copy that takes its
/// derivatives from twins where there is none.
llvm::Value *createShadowTest(llvm::IRBuilderBase &B, llvm::Instruction &Read,
                              llvm::Value *Pointer);
bool isShadowTest(const llvm::Value &V);
bool fallsBackOnTwins(const llvm::Instruction &Read);

void removeTwins(llvm::Module &M);

} // namespace kinase

#endif
