// Blocks that a function allocates and shows to nobody: the program's, and Kinase's own.
#ifndef KINASE_LOOPS_TEMPORARIES_H
#define KINASE_LOOPS_TEMPORARIES_H

#include "Support/Marks.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/IRBuilder.h"

namespace kinase {

struct BlockUses {
  /// The pointers to its first byte. Where there is no block, they may be null.
  llvm::SmallPtrSet<const llvm::Value *, 4> Starts;
  /// Loads, writes of constants, and the other stores.
  llvm::SmallVector<llvm::Instruction *, 2> Reads, Clears, Fills;
};

/// Whether this is a call of `malloc`, `new` or their kin.
bool isHeapAllocation(const llvm::Value &V);

/// Nothing if a pointer to the block escapes, or lives on into the next iteration of a loop around
/// the allocation.
std::optional<BlockUses> findBlockUses(llvm::CallBase &Allocation, const llvm::LoopInfo &Loops);

/// A block of Kinase's own, which reverse mode keeps in the arena.
llvm::CallInst *createTemporary(llvm::IRBuilderBase &B, llvm::Value *Bytes, TemporaryKind Kind);
void releaseTemporary(llvm::Instruction &Before, llvm::Value *Block);

} // namespace kinase

#endif
