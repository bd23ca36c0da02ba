// The vocabulary in which the loop passes talk about indices and the tests on them.
#ifndef KINASE_BROADCAST_INDICES_H
#define KINASE_BROADCAST_INDICES_H

#include "Broadcast/Transforms.h"
#include "Loops/Summary.h"

#include "llvm/Analysis/InstSimplifyFolder.h"

namespace kinase {

/// A condition with one of its two outcomes.
struct Outcome {
  llvm::Value *Condition;
  bool IsTrue;

  Outcome operator!() const { return {Condition, !IsTrue}; }
};

/// A builder that simplifies what it is asked to build.
class IndexBuilder : public llvm::IRBuilder<llvm::InstSimplifyFolder> {
public:
  explicit IndexBuilder(llvm::BasicBlock *BeforeTerminatorOf);

  /// Whether `O` came about. A comparison is inverted, as ScalarEvolution does not count a `not`.
  llvm::Value *createTest(Outcome O);
};

/// Whether `I` computes an index, an address or a test, and may be copied and run anywhere.
bool isIndexArithmetic(const llvm::Instruction &I);

/// `V`, seen through phis with a single input.
llvm::Value *skipCopies(llvm::Value *V);

/// What `V` freezes, or else `V`.
llvm::Value *skipFreeze(llvm::Value *V);

using Slice = llvm::SmallSetVector<llvm::Instruction *, 16>;

/// The index arithmetic in `L` that computes `Roots`, with the other instructions of `L` that it
/// starts from.
Slice sliceOf(llvm::ArrayRef<llvm::Value *> Roots, const llvm::Loop &L);

/// The slice of the addresses that `L` computes or accesses.
Slice sliceOfAddresses(const llvm::Loop &L);

/// The outcome on which `BB` leaves `L`, if it ends in a branch with one side in the loop.
std::optional<Outcome> exitOutcome(const llvm::BasicBlock &BB, const llvm::Loop &L);

/// Whether ScalarEvolution counts the exit at the latch, and follows every index in the header.
bool isRegular(const llvm::Loop &L, llvm::ScalarEvolution &SE);

/// Whether `BB` belongs to `L` itself, and chooses its successor by the indices of `L` alone.
bool branchesOnIndices(llvm::BasicBlock &BB, const llvm::Loop &L, const llvm::LoopInfo &LI);

/// Whether the function plainly cannot return from `BB`, as after a failed bounds check.
bool isDeadEnd(const llvm::BasicBlock *BB);

bool exitsToDeadEnd(const llvm::BasicBlock &BB, const llvm::Loop &L);

/// Computes `S` before `L` so that it is safe to branch on, even if the loop would not have looked
/// at it. Its inputs are frozen for all their users, so that ScalarEvolution still relates them.
llvm::Value *expandFrozen(const llvm::SCEV *S, const llvm::Loop &L, LoopAnalyses &A);

/// The freeze that `expandFrozen` has put in the place of `V`, or else `V`.
llvm::Value *frozenIfAny(llvm::Value *V, const llvm::Loop &L, const llvm::DominatorTree &DT);

} // namespace kinase

#endif
