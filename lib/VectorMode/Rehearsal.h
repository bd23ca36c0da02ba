// Lets a function that changes what it reads be run once for each direction.
//
// Nothing tells how much memory lies behind its pointers. So a copy of it is run first, the
// *rehearsal*, which enters all that it overwrites in a *journal*. A rule does the work of its
// function, so it changes the same memory, and the journal puts that back before each direction.
#ifndef KINASE_VECTORMODE_REHEARSAL_H
#define KINASE_VECTORMODE_REHEARSAL_H

#include "Core/CallRule.h"

namespace kinase {

/// Null unless all that the function and its callees may write is in sight. `IfItFrees` is the
/// message to stop with if it frees a block of its caller's.
llvm::Function *createRehearsal(llvm::Function &F, const Registry &Registered, Mode M,
                                llvm::StringRef IfItFrees);

/// Returns the journal, which lasts as long as the arena.
llvm::Value *rehearse(llvm::IRBuilderBase &B, llvm::Function &Rehearsal,
                      llvm::ArrayRef<llvm::Value *> Arguments, llvm::Value *Arena);

/// Makes the journal lead back to the present state of its memory.
void refreshJournal(llvm::IRBuilderBase &B, llvm::Value *Journal);

/// A function that takes a journal after the arguments of `F`, puts its memory back, and calls `F`.
llvm::Function &createRewinding(llvm::Function &F);

} // namespace kinase

#endif
