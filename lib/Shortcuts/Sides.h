// The two ways from a branch to where they meet again.
//
// Ways that leave the branch's loop do not count, so a loop's exit is never a shortcut. Nor do
// those that throw or stop the program, unless all do.
#ifndef KINASE_SHORTCUTS_SIDES_H
#define KINASE_SHORTCUTS_SIDES_H

#include "Shortcuts/Hazards.h"

#include "llvm/ADT/SetVector.h"

namespace kinase::shortcuts {

/// Blocks in reverse post-order.
using Region = llvm::SmallSetVector<llvm::BasicBlock *, 8>;
using BlockTest = llvm::function_ref<bool(llvm::BasicBlock &)>;

/// Null unless both ways lead to the end of the function, or of the iteration.
llvm::BasicBlock *findJoin(llvm::BranchInst &Branch, const llvm::LoopInfo &Loops);

/// The blocks that pass the test and lie on a way from `Entry` to `Join` through such blocks. With
/// no join, the way leads to a return. Nothing if there is none.
std::optional<Region> findRegion(llvm::BasicBlock &Entry, llvm::BasicBlock *Join, BlockTest Passes);

inline auto instructionsOf(const Region &Blocks) {
  std::vector<llvm::Instruction *> All;
  for (llvm::BasicBlock *Block : Blocks)
    llvm::append_range(All, llvm::make_pointer_range(*Block));
  return All;
}

} // namespace kinase::shortcuts

#endif
