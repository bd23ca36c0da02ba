// Keeps a gradient within a budget of memory. Runtime.c explains the method, Loops/Segments.h the
// form that a loop takes for it, and Analysis/Replays.h what its steps may do.
#ifndef KINASE_CHECKPOINT_CHECKPOINT_H
#define KINASE_CHECKPOINT_CHECKPOINT_H

#include "Target/Target.h"

#include "llvm/IR/PassManager.h"

namespace kinase {

/// Emits a forward sweep that keeps no tape, and logs its accesses.
void emitUntaped(const Emission &E);

/// Moves the logs of such a function out of its loops, which then stay as fast as the primal's.
void hoistLogs(llvm::Function &F, llvm::FunctionAnalysisManager &Analyses);

/// Emits the augmented primal and the adjoint of a segment's whole loop, which hand it to the
/// run-time support. `Place` names the loop in messages. Returns the other functions that it makes.
llvm::SmallVector<llvm::Function *, 3> emitBudgeted(const Emission &E, llvm::StringRef Place);

/// The budget of one request, as the function that starts it opens and closes it.
class Budget {
public:
  /// `Limit` is an `i64`, and zero if the request gives none. `Place` names the loop to blame if no
  /// checkpointed one is running, and may be empty.
  Budget(llvm::IRBuilderBase &B, const Target &Machine, llvm::Value *Arena, llvm::Value *Limit,
         bool MayThrow, llvm::StringRef Place);

  /// Comes before the arena is closed.
  void close(llvm::IRBuilderBase &B) const;
  /// Makes the function throw if the budget runs out. This comes after all that closes the arena
  /// has been emitted, as the exception is not to pass through that.
  void throwOnExcess(llvm::CallBase &Root) const;

private:
  llvm::Value *Memory;
  llvm::Instruction *Opening;
};

} // namespace kinase

#endif
