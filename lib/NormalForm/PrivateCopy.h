// The first step to the normal form: a copy of a function that Kinase is free to change.
#ifndef KINASE_NORMALFORM_PRIVATECOPY_H
#define KINASE_NORMALFORM_PRIVATECOPY_H

#include "Core/CallRule.h"
#include "llvm/Transforms/Utils/ValueMapper.h"

namespace kinase {

/// Whether Kinase knows how to pass the function's arguments to a copy.
bool canCopy(const llvm::Function &F);

/// The copy takes each `byval` argument as a plain pointer and copies the value itself, and takes
/// variable arguments as a pointer to where they lie. The copy of a declaration calls it.
llvm::Function &createPrivateCopy(llvm::Function &Source, const Registry &Registered,
                                  bool Pristine);

/// Another copy like one that is private already.
llvm::Function &duplicate(llvm::Function &F, llvm::ValueToValueMapTy &Map);

/// Such copies of `Root`, which comes first, and of the private callees below it that `Wanted`
/// accepts. They call each other.
llvm::SmallVector<llvm::Function *>
duplicateWithCallees(llvm::Function &Root, llvm::function_ref<bool(const llvm::Function &)> Wanted);

/// Replaces a call to a function by one to its copy.
llvm::CallBase &redirectToCopy(llvm::CallBase &Call, llvm::Function &Copy);

bool isPrivateCopy(const llvm::Function &F);

/// The symbol of the function that `F` is a copy of, or else its own.
llvm::StringRef originalSymbol(const llvm::Function &F);

/// Whether this is the call by which the copy of a declaration reaches it.
bool isForwardingCall(const llvm::CallBase &Call);

/// Gives `Caller`, which has the type of `Callee`, a body that only calls it.
void forwardTo(llvm::Function &Callee, llvm::Function &Caller);

} // namespace kinase

#endif
