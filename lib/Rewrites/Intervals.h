// Emits, ahead of all loops, bounds on the values that expressions take in them.
#ifndef KINASE_REWRITES_INTERVALS_H
#define KINASE_REWRITES_INTERVALS_H

#include "llvm/Analysis/ScalarEvolution.h"
#include "llvm/IR/IRBuilder.h"

namespace kinase {

/// Signed words, both included. Null where there are no bounds.
struct Interval {
  llvm::Value *Least = nullptr, *Most = nullptr;

  explicit operator bool() const { return Least != nullptr; }
};

class Intervals {
public:
  Intervals(llvm::IRBuilderBase &B, llvm::ScalarEvolution &SE,
            const llvm::DominatorTree &Dominators)
      : B(B), SE(SE), Dominators(Dominators), Valid(B.getTrue()) {}

  /// The bounds hold wherever the expression is computed, and mean nothing if it never is.
  Interval of(const llvm::SCEV *S);
  Interval join(Interval One, Interval Other) const;
  /// The value of an expression that is the same everywhere, or null.
  llvm::Value *exactly(const llvm::SCEV *S);
  /// The test that no narrow integer leaves its range, on which all bounds so far depend.
  llvm::Value *validity() const { return Valid; }

private:
  bool hoist(llvm::Value *V, unsigned Depth = 0);
  Interval product(Interval One, Interval Other) const;
  Interval compute(const llvm::SCEV *S);

  llvm::IRBuilderBase &B;
  llvm::ScalarEvolution &SE;
  const llvm::DominatorTree &Dominators;

  llvm::Value *Valid;
  llvm::DenseMap<const llvm::SCEV *, Interval> Known;
};

} // namespace kinase

#endif
