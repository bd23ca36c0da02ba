// Says what differs between the iterations of a loop, were they to run side by side in lanes.
//
// A value *varies* if it may differ from lane to lane. Scratch, and memory that an iteration
// allocates, is *private*: each lane has its own, interleaved with the others' element by element,
// so one pointer that does not vary leads to a vector. All other memory is only read.
#ifndef KINASE_LOOPS_LANES_H
#define KINASE_LOOPS_LANES_H

#include "Loops/Outliner.h"
#include "Loops/Plan.h"

namespace kinase {

class Lanes {
public:
  /// The loop is counted, and carries only reductions and inductions.
  Lanes(const LoopSummary &Summary, llvm::ArrayRef<Scratch> Scratches);

  bool varies(const llvm::Value *V) const { return Varying.contains(V); }
  bool isPrivate(const llvm::Value *Pointer) const { return Private.contains(Pointer); }
  /// Whether the instruction has a private pointer among its operands.
  bool usesPrivate(const llvm::Instruction &I) const { return PrivateUsers.contains(&I); }
  /// Whether this subtracts one private address from another.
  bool isPrivateDistance(const llvm::Value *V) const;
  /// Whether this is a load of shared memory whose lanes read neighbouring floats.
  bool isConsecutive(llvm::Instruction &I) const;

  /// Against running in step: all lanes have to take the same branches, and to do only what vectors
  /// can.
  WhyNot findObstacle() const;

  const LoopSummary &Summary;
  llvm::ArrayRef<Scratch> Scratches;
  IterationBlocks Blocks;

private:
  bool canReplace(const Scratch &Block) const;
  bool keepsPrivate(const llvm::Instruction &I) const;

  Worklist<const llvm::Value *> Varying, Private;
  llvm::SmallPtrSet<const llvm::Value *, 16> PrivateUsers;
};

} // namespace kinase

#endif
