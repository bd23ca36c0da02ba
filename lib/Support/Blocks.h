// The blocks of a function with one `ret`, and of its loops.
#ifndef KINASE_SUPPORT_BLOCKS_H
#define KINASE_SUPPORT_BLOCKS_H

#include "llvm/IR/Instructions.h"
#include "llvm/IR/PassManager.h"

namespace kinase {

template <class T> llvm::SmallVector<T *> terminatorsOf(llvm::Function &F) {
  llvm::SmallVector<T *> Found;
  for (llvm::BasicBlock &Block : F)
    if (auto *Terminator = llvm::dyn_cast<T>(Block.getTerminator()))
      Found.push_back(Terminator);
  return Found;
}

bool hasLoops(const llvm::Function &F);

/// Null if the function never returns.
llvm::ReturnInst *findReturn(llvm::Function &F);

using BlockSet = llvm::SmallPtrSet<const llvm::BasicBlock *, 32>;

/// The blocks from which the `ret` can be reached. Only they have a reverse.
BlockSet findLiveBlocks(llvm::Function &F);

/// Puts loops in simplified and LCSSA form. No phi stands for an invoke in its normal destination.
void closeLoops(llvm::Function &F, llvm::FunctionAnalysisManager &Analyses);

} // namespace kinase

#endif
