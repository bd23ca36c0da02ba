// Finds all that a function does with a block that it allocates and shows to nobody.
#ifndef KINASE_NORMALFORM_TEMPORARIES_H
#define KINASE_NORMALFORM_TEMPORARIES_H

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/InstrTypes.h"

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

} // namespace kinase

#endif
