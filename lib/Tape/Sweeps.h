// The two sweeps of a gradient before they have a tape.
//
// At this point the reverse sweep is a function of its own that names values of the forward sweep
// as if it could see them. Each such operand is a placeholder for "that value, in the iteration
// that is being reversed". The tape's job is to replace them all.
#ifndef KINASE_TAPE_SWEEPS_H
#define KINASE_TAPE_SWEEPS_H

#include "Tape/Iterations.h"

#include "llvm/ADT/MapVector.h"

namespace kinase {

/// The reverse of a loop. It is entered through the loop's exits, and runs from the last iteration.
struct ReverseLoop {
  /// Whether it runs from the first iteration instead.
  bool Upward = false;
  /// If not null, the loop is skipped unless this condition is `Opens`.
  llvm::Value *Gate = nullptr;
  bool Opens = true;
  /// Holds the number of the iteration that is being reversed.
  llvm::AllocaInst *Counter = nullptr;
  struct Entry {
    llvm::BasicBlock *Exit;  ///< of the forward loop
    llvm::BasicBlock *Block; ///< on the edge into the reverse loop
  };
  llvm::SmallVector<Entry, 1> Entries;
  /// On the edge that goes one iteration back.
  llvm::BasicBlock *Back = nullptr;
  /// Whether the only entry leads to the reverse of the latch. Dominance in the reverse loop then
  /// implies the same iteration.
  bool IsNatural = false;
};

/// Loads of neighbouring elements in a row that their loop steps through, and does not change. One
/// copy of the row saves them all.
struct Window {
  /// Computed before the loop: what its first iteration reads first.
  llvm::Value *Start;
  /// Each with its distance from there in elements, in ascending order.
  llvm::SmallVector<std::pair<llvm::Value *, uint64_t>, 3> Loads;
};

struct Sweeps {
  llvm::Function &Forward, &Reverse;
  /// Whether they will stay two functions.
  bool Split;
  const llvm::LoopInfo &Loops;
  const Iterations &Counts;
  /// The loads whose place does not change afterwards.
  const llvm::DenseSet<const llvm::Value *> &RepeatableLoads;
  /// The instructions that must not be recomputed, as rounding could change the path or an address.
  llvm::DenseSet<const llvm::Value *> Decisions;
  /// Whether even an expensive function costs less than memory for its result.
  bool RecomputesAll = false;
  /// The loops that have a reverse, outer ones first.
  llvm::MapVector<const llvm::Loop *, ReverseLoop> ReverseLoops{};
  /// For a reverse block, a forward block in the same loop.
  llvm::DenseMap<const llvm::BasicBlock *, llvm::BasicBlock *> Context{};
  llvm::SmallVector<Window, 0> Windows{};
  /// The loads whose columns may be shared with earlier runs of their loops.
  llvm::DenseSet<const llvm::Value *> Repeating{};

  bool isPlaceholder(const llvm::Value *V) const;
  const llvm::Loop *loopOf(llvm::Value *V) const;
};

} // namespace kinase

#endif
