// The first iteration in which one of several tests on affine indices succeeds, in closed form.
#ifndef KINASE_BROADCAST_EXITCOUNT_H
#define KINASE_BROADCAST_EXITCOUNT_H

#include "Broadcast/Indices.h"

namespace kinase {

class ExitCount {
public:
  ExitCount(const llvm::Loop &L, LoopAnalyses &A) : L(&L), A(&A) {}

  /// Adds an exit test of the loop: any disjunction of invariants and comparisons that this class
  /// or ScalarEvolution can count. Returns false if it is something else.
  bool addExit(Outcome Exit, unsigned Depth = 0);

  /// Adds one comparison, taking the values in `Indices` to follow the given recurrences.
  bool addComparison(Outcome Exit, llvm::ValueToSCEVMapTy &Indices);

  bool isCompound() const { return Comparisons.size() + Counts.size() + Invariants.size() > 1; }
  bool isInvariant() const { return Comparisons.empty() && Counts.empty(); }

  /// Whether some test is sure to succeed in the end.
  bool isFinite() const;

  /// Computes the iteration before the loop, as an `i64` that is not poison. If no test ever
  /// succeeds, all its bits are set.
  llvm::Value *expand() const;

private:
  /// `Start + Step * iteration  Predicate  Bound`, in arithmetic that wraps.
  struct AffineTest {
    llvm::ICmpInst::Predicate Predicate;
    const llvm::SCEV *Start, *Bound;
    llvm::APInt Step;
    bool IsFinite;
  };

  llvm::Value *expand(const AffineTest &C, IndexBuilder &B) const;

  const llvm::Loop *L;
  LoopAnalyses *A;
  llvm::SmallVector<AffineTest, 2> Comparisons;
  llvm::SmallVector<const llvm::SCEV *, 2> Counts;
  llvm::SmallVector<Outcome, 2> Invariants;
};

} // namespace kinase

#endif
