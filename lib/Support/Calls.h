// Finding, making and replacing calls.
#ifndef KINASE_SUPPORT_CALLS_H
#define KINASE_SUPPORT_CALLS_H

#include "Support/Worklist.h"

#include "llvm/IR/IRBuilder.h"

namespace kinase {

/// What a direct call names. Null or empty for any other value.
llvm::Function *calledFunction(const llvm::Value &V);
llvm::StringRef calledSymbol(const llvm::Value &V);

/// Whether threads have to meet at the instruction.
bool isConvergent(const llvm::Instruction &I);

using CallTest = llvm::function_ref<bool(llvm::CallBase &)>;

/// The calls in `F`, or only those that are wanted. The list stays as it is while `F` changes.
llvm::SmallVector<llvm::CallBase *> callsIn(llvm::Function &F, CallTest Wanted = {});

/// The calls that name `F`, whatever type they give it.
llvm::SmallVector<llvm::CallBase *> callsTo(llvm::Function &F);

/// `Root`, and the functions that it leads to through the direct calls that are followed.
Worklist<llvm::Function *> calleesFrom(llvm::Function &Root, CallTest Follows);

/// The type of a function that takes these arguments.
llvm::FunctionType *typeOfCall(llvm::Type *Result, llvm::ArrayRef<llvm::Value *> Arguments);

/// Calls a routine that can't throw, and declares it if need be.
llvm::CallInst *callRoutine(llvm::IRBuilderBase &B, llvm::StringRef Symbol, llvm::Type *Result,
                            llvm::ArrayRef<llvm::Value *> Arguments = {});

/// Erases `Old`, and gives its uses to a call or invoke that continues where it did.
llvm::CallBase &replaceCall(llvm::CallBase &Old, llvm::FunctionCallee Callee,
                            llvm::ArrayRef<llvm::Value *> Arguments);

/// Erases a call that throws nothing, and gives its uses, if it has any, to `Result`.
void eraseCall(llvm::CallBase &Call, llvm::Value *Result = nullptr);

/// Erases a call that has no uses, but no edge of the control flow.
void eraseKeepingEdges(llvm::CallBase &Call);

/// Adds no marks of lifetimes. The calls that come with the body are appended to `Exposed`.
bool inlineCall(llvm::CallBase &Call, llvm::SmallVectorImpl<llvm::CallBase *> *Exposed = nullptr);

} // namespace kinase

#endif
