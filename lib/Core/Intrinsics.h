// Operations that exist only while derivatives are being made. Each is a call to a declaration
// that the optimiser cannot see through, and all are gone when the last request has been served.
#ifndef KINASE_CORE_INTRINSICS_H
#define KINASE_CORE_INTRINSICS_H

#include "llvm/IR/IRBuilder.h"

namespace kinase {

/// `V` as a constant: the same value with no derivative. A pointer leads to constant memory.
llvm::Value *createDetach(llvm::IRBuilderBase &B, llvm::Value *V);

/// The value of `Exact` with the derivative of `Model`, which is another way to compute it. Both
/// are floats, or vectors of floats, of one type.
llvm::Value *createGraft(llvm::IRBuilderBase &B, llvm::Value *Exact, llvm::Value *Model);

/// A constant pointer in the place of its own shadow. Nothing that is read or written through it
/// counts, so an outer derivative need not connect it with the pointer.
llvm::Value *createStandIn(llvm::IRBuilderBase &B, llvm::Value *Pointer);

/// Keeps an address from being optimised away, and so a local in memory.
void createPin(llvm::IRBuilderBase &B, llvm::Value &Address);

/// A store that only repeats what an atomic instruction has just done, for the analyses and the
/// shadow to follow.
void createEcho(llvm::IRBuilderBase &B, llvm::Value *V, llvm::Value *Pointer,
                llvm::Align Alignment);

inline constexpr llvm::StringLiteral InactiveAttribute = "enzyme_inactive";

/// Keeps derivatives from passing through this one call, or through all calls to the function.
void markInactive(llvm::CallBase &Call);
void markInactive(llvm::Function &F);

/// Whether the call, or the function that it calls, is marked so.
bool isMarkedInactive(const llvm::CallBase &Call);
bool isMarkedInactive(const llvm::Function &F);

bool isDetach(const llvm::Value &V);
bool isStandIn(const llvm::Value &V);
bool isPin(const llvm::Value &V);
bool isGraft(const llvm::Value &V);

/// Replaces each of these operations by the value that it stands for.
void lowerIntrinsics(llvm::Module &M);

} // namespace kinase

#endif
