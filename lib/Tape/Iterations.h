// Numbers the iterations of the forward sweep's loops.
#ifndef KINASE_TAPE_ITERATIONS_H
#define KINASE_TAPE_ITERATIONS_H

#include "NormalForm/ControlFlow.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolution.h"

namespace kinase {

class Iterations {
public:
  /// Adds a counter to each of the loops, and computes trip counts in their preheaders.
  Iterations(llvm::ArrayRef<llvm::Loop *> Loops, const BlockSet &Live, llvm::ScalarEvolution &SE);

  /// Counts from zero.
  llvm::PHINode *counterOf(const llvm::Loop *L) const { return Counters.lookup(L).first; }

  /// The counter's final value, if that is known on entry. Exits that never lead to a return do
  /// not count, as no reverse sweep follows them.
  llvm::Value *lastOf(const llvm::Loop *L) const { return Counters.lookup(L).second; }

  /// For a header phi that advances by a fixed step, the same value computed from the counter.
  llvm::Value *closedFormOf(const llvm::Value *Phi) const { return ClosedForms.lookup(Phi); }

private:
  llvm::DenseMap<const llvm::Loop *, std::pair<llvm::PHINode *, llvm::Value *>> Counters;
  llvm::DenseMap<const llvm::Value *, llvm::Value *> ClosedForms;
};

/// A phi in an exit block for the last value that `V` had in the loop.
llvm::PHINode *createExitValue(llvm::Value *V, llvm::BasicBlock *Exit);

} // namespace kinase

#endif
