// Moves one iteration of a loop into a function of its own:
//
//     for (i = 0; i < n; i++) sum = iteration(sum, i, ...);
//
// That is the one way by which Kinase runs a loop's code at another time. Reverse mode takes the
// whole gradient of such a call at once, where it would otherwise tape it.
#ifndef KINASE_LOOPS_OUTLINER_H
#define KINASE_LOOPS_OUTLINER_H

#include "Loops/Summary.h"
#include "Support/Blocks.h"
#include "Support/Leaves.h"
#include "Support/Worklist.h"

#include "llvm/Transforms/Utils/ValueMapper.h"

namespace kinase {

/// Whether the loop has one way out that leads to a return, and that at its latch.
bool canOutline(const LoopSummary &Summary, const BlockSet &Live);

/// What an iteration may run: the loop, and the paths on which it throws or stops, to their ends.
using IterationBlocks = Worklist<llvm::BasicBlock *>;
IterationBlocks regionOf(const llvm::Loop &L);

/// Whether the operand of an instruction in the region is used when control comes from there.
bool isUsedIn(const IterationBlocks &Blocks, const llvm::Use &Operand);

class Outliner {
public:
  /// The parameters are the reductions, the other header phis, what the loop uses from outside, and
  /// `Extras`. The results are the next values of the phis that are no inductions, what else is
  /// used after the loop, and whether an uncounted loop goes on.
  Outliner(const LoopSummary &Summary, llvm::ArrayRef<llvm::PHINode *> Reductions,
           llvm::ArrayRef<llvm::Value *> Extras = {});

  /// Leaves the loop as it is. `Map` leads from the loop's values to the function's.
  llvm::Function &createIteration(llvm::ValueToValueMapTy &Map) const;

  /// What a header phi advances by, as a constant or an input. Null if it is no induction.
  llvm::Value *stepOf(const llvm::Value *Phi) const { return Steps.lookup(Phi); }

  /// Puts a loop of calls in the loop's place, but for runs of up to `MostKept` iterations.
  void callEach(llvm::Function &Iteration, uint64_t MostKept) const;
  /// The same, with calls of a function that does `Size` iterations for as long as one fits.
  void callInBatches(llvm::Function &Batch, unsigned Size, llvm::Function &Iteration) const;

private:
  Values emitCalls(llvm::IRBuilderBase &B, llvm::Function &Callee, unsigned Size,
                   llvm::Value *Calls, Values &Carried) const;
  void replaceLoop(uint64_t MostKept,
                   llvm::function_ref<Values(llvm::IRBuilderBase &, Values &Carried)> Emit) const;
  llvm::Value *resultFor(const llvm::Value *Output, llvm::ArrayRef<llvm::Value *> Results) const;

  const LoopSummary &Summary;
  llvm::SmallSetVector<llvm::Value *, 16> Inputs;
  llvm::SmallSetVector<llvm::Value *, 4> Outputs;
  llvm::SmallDenseMap<const llvm::Value *, llvm::Value *> Steps;
  /// Null if the loop is not counted.
  llvm::Value *Trips = nullptr;
};

/// Computes again what `Wanted` was in the iteration with this number, and moves the builder past
/// that. `Carried` is all that depends on other iterations, and is left out.
llvm::Value *recomputeInIteration(llvm::IRBuilderBase &B, const LoopSummary &Summary,
                                  llvm::Value *Number, llvm::Value *Wanted,
                                  llvm::ArrayRef<llvm::Instruction *> Carried);

} // namespace kinase

#endif
