// The steps of `restoreLoops`. Each says whether it has changed the function. It may leave constant
// branches, dead code and stale analyses behind.
#ifndef KINASE_RESTORE_STEPS_H
#define KINASE_RESTORE_STEPS_H

#include "llvm/Analysis/LoopInfo.h"

namespace kinase {

// The loop is one block, with one predecessor outside.

/// For the main loop that run-time unrolling has made.
bool reroll(llvm::Loop &L, llvm::FunctionAnalysisManager &Analyses);
/// For the scalar loop that the vectoriser has kept.
bool devectorise(llvm::Loop &L, llvm::FunctionAnalysisManager &Analyses);
/// For any loop.
bool reloadCarried(llvm::Loop &L, llvm::FunctionAnalysisManager &Analyses);

/// The first of the blocks that lead to the loop with no branch or join between them.
llvm::BasicBlock &startOfApproach(const llvm::Loop &L);
/// Makes a conditional branch always go to one of its successors.
void forceBranch(llvm::BasicBlock &From, const llvm::BasicBlock &To);
void dropLoopProperties(llvm::Loop &L, llvm::ArrayRef<llvm::StringRef> Names);

} // namespace kinase

#endif
