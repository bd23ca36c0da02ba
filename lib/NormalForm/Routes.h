// Sends many edges through a few blocks.
//
// A diverted edge notes the *label* of the block that it is bound for, and what it hands to that
// block's phis. A switch on the label takes it there later:
//
//     goto T(a)   becomes   label = 7; slot = a; goto Via;  ...  switch (label) case 7: goto
//     T(slot)
//
// Only one edge is under way at a time, so the phis of different blocks share their slots. The
// values that are alive on the way are then as many as one block has phis, not as all have.
#ifndef KINASE_NORMALFORM_ROUTES_H
#define KINASE_NORMALFORM_ROUTES_H

#include "llvm/IR/IRBuilder.h"

namespace kinase {

/// Whether the edges that leave `Block` may be diverted, an unwind edge aside.
bool hasPlainEdges(const llvm::BasicBlock &Block);

/// The function is not valid until `finish` has run.
class Routes {
public:
  /// The label of a target is its index. None may be a landing pad.
  explicit Routes(llvm::ArrayRef<llvm::BasicBlock *> Targets);

  /// A block that has been put on the edge from another.
  struct Detour {
    llvm::BasicBlock *From, *Block;
  };
  /// Gives the block that an edge from a predecessor is to pass, or null to leave the edge alone.
  using Chooser = llvm::function_ref<llvm::BasicBlock *(llvm::BasicBlock *From)>;

  llvm::SmallVector<Detour> divert(unsigned Label, Chooser Via);

  /// Ends `At` with a switch to the targets from `First` to before `End`, of which there must be
  /// some. Returns the blocks that it adds.
  llvm::SmallVector<llvm::BasicBlock *> dispatch(llvm::BasicBlock &At, unsigned First,
                                                 unsigned End);

  llvm::Value *label(llvm::IRBuilderBase &B) const;

  /// Restores SSA form. `Start` dominates all that has changed, and no edge is under way in it.
  void finish(llvm::BasicBlock &Start);

private:
  llvm::AllocaInst *createSlot(llvm::Type *Ty);

  llvm::Function &F;
  llvm::SmallVector<llvm::BasicBlock *> Targets;
  llvm::SmallVector<llvm::AllocaInst *> Slots;
  llvm::AllocaInst *LabelSlot;
  llvm::DenseMap<const llvm::PHINode *, llvm::AllocaInst *> SlotOf;
};

} // namespace kinase

#endif
