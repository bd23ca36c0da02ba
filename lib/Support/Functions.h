// Making and tidying the functions that Kinase adds to a module.
#ifndef KINASE_SUPPORT_FUNCTIONS_H
#define KINASE_SUPPORT_FUNCTIONS_H

#include "llvm/IR/IRBuilder.h"
#include "llvm/Transforms/Utils/ValueMapper.h"

namespace kinase {

/// The symbol of the user's function that `F` was made from, or its own.
llvm::StringRef sourceSymbol(const llvm::Function &F);

/// Looks through casts and aliases.
inline llvm::Value *resolveAliases(llvm::Value *V) {
  return const_cast<llvm::Value *>(std::as_const(*V).stripPointerCastsAndAliases());
}

/// An internal function with no body yet, named after `Source` and compiled for the same CPU. It
/// takes over none of the promises that the source's attributes make.
llvm::Function *createFunctionLike(const llvm::Function &Source, llvm::FunctionType *Ty,
                                   const llvm::Twine &Suffix);

/// Such a function that counts as a private copy (see NormalForm/PrivateCopy.h).
llvm::Function &createCopyLike(const llvm::Function &Source, llvm::FunctionType *Ty);

/// Keeps `F`, and every function that is made like it, from being inlined.
void keepOutOfLine(llvm::Function &F);

/// Copies the body of `Source` into `F`, whose attributes stay. An argument that `Map` does not
/// map becomes that of `F` in the same place.
void copyBody(const llvm::Function &Source, llvm::Function &F, llvm::ValueToValueMapTy &Map);

/// Makes the locations in `F`, which were taken from instructions of `Source`, its own.
void giveOwnScope(llvm::Function &F, const llvm::Function &Source);

/// Gives a function with no debug information locations that name it but have no line, so that
/// errors can tell through which inlined calls they were reached.
void addNameOnlyLocations(llvm::Function &F);
void stripNameOnlyLocations(llvm::Function &F);

/// Gives each call a location if the function has debug information, as the verifier demands.
void locateCalls(llvm::Function &F);

/// Puts `B` where code that uses `V` can first stand, with the location of `V`.
void setInsertPointAfter(llvm::IRBuilderBase &B, llvm::Value &V);

/// Gives the uses that `V` has now to what `Wrap` builds there, which may use it in turn.
void wrapUses(llvm::Value &V, llvm::function_ref<llvm::Value *(llvm::IRBuilderBase &)> Wrap);

/// The block of `setInsertPointAfter`: an invoke defines its result in its normal destination.
llvm::BasicBlock *definingBlock(llvm::Value &V);

/// An alloca in the entry block of the function that `B` stands in.
llvm::AllocaInst *createLocal(llvm::IRBuilderBase &B, llvm::Type *Ty, const llvm::Twine &Name = "");

/// Such a local, to which `V` is stored.
llvm::AllocaInst *storeInLocal(llvm::IRBuilderBase &B, llvm::Value *V);

/// Adds a call or invoke before `Old` that continues where it does. The caller erases `Old`.
llvm::CallBase *createCallInPlaceOf(llvm::CallBase &Old, llvm::FunctionCallee Callee,
                                    llvm::ArrayRef<llvm::Value *> Arguments);

/// Turns an invoke into a call and a branch.
llvm::CallInst *dropUnwindEdge(llvm::CallBase &Call);

/// Whether `F`, or a function that it names directly or not, has such an instruction.
bool reaches(const llvm::Function &F, llvm::function_ref<bool(const llvm::Instruction &)> Wanted,
             const llvm::Function *Except = nullptr);

/// Whether any of that code stores a float, or copies or fills memory.
bool mayWriteFloats(const llvm::Function &F);

} // namespace kinase

#endif
