// Proves that loops go through a block of memory from end to end.
#ifndef KINASE_LOOPS_COVERAGE_H
#define KINASE_LOOPS_COVERAGE_H

#include "llvm/Analysis/ScalarEvolution.h"
#include "llvm/IR/Instruction.h"
#include "llvm/IR/PassManager.h"

namespace kinase {

/// The size of a static alloca, or of the block that a library call allocates.
const llvm::SCEV *bytesOf(llvm::Instruction &Allocation, llvm::ScalarEvolution &SE);

/// How a load or store goes through memory from `Start` on, element after element.
struct Traversal {
  const llvm::Value *Start;
  /// From the inside out, the loops that advance it and the extents of the array that they span.
  llvm::SmallVector<const llvm::Loop *, 2> Loops = {};
  llvm::SmallVector<const llvm::SCEV *, 2> Extents = {};
  /// Whether a loop may make fewer trips than that.
  bool MayStopShort = false;

  bool isOneWholeLoop() const { return Loops.size() == 1 && !MayStopShort; }
};

/// Nothing unless the loops, one directly in the other, span all of `Bytes` in order.
std::optional<Traversal> findTraversal(llvm::Instruction &Access, const llvm::SCEV *Bytes,
                                       llvm::ScalarEvolution &SE);

/// What is known whenever an edge is taken. Each may be null.
struct EdgeTest {
  const llvm::SCEV *Zero = nullptr, *NotPositive = nullptr;
};
EdgeTest testOnEdge(const llvm::BasicBlock &From, const llvm::BasicBlock &To,
                    llvm::ScalarEvolution &SE);

/// Whether the edge is taken only if `Trips` is not positive.
bool skipsEmpty(const llvm::BasicBlock &From, const llvm::BasicBlock &To, const llvm::SCEV *Trips,
                llvm::ScalarEvolution &SE);

/// Whether one of `Writers` fills all that `Allocation` made, on every path to each of `Readers`.
/// `IsStart` says if a pointer is to the block's first byte. All are in the loop `Around`, and
/// this is about one of its iterations. Null stands for the whole function.
bool isFilledBeforeReads(llvm::Instruction &Allocation, const llvm::Loop *Around,
                         llvm::function_ref<bool(const llvm::Value *)> IsStart,
                         llvm::ArrayRef<llvm::Instruction *> Writers,
                         llvm::ArrayRef<llvm::Instruction *> Readers,
                         llvm::FunctionAnalysisManager &Analyses);

} // namespace kinase

#endif
