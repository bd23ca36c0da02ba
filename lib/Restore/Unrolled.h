// The shape that run-time unrolling leaves. Of `n` iterations, a remainder runs `n % Factor`,
// before or after a main loop that runs `Factor` at a time:
//
//     with an epilogue                        with a prologue
//
//     Entry, Guard: if (n >= Factor)          Entry: if (n % Factor) remainder
//                     main loop               Guard: if (n >= Factor)
//                   if (n % Factor) remainder          main loop
//     Join:                                   Join:
#ifndef KINASE_RESTORE_UNROLLED_H
#define KINASE_RESTORE_UNROLLED_H

#include "Restore/Counts.h"

namespace kinase {

struct UnrolledLoop {
  llvm::BasicBlock *Body, *Entry, *Guard, *Join;
  /// The successors of the guard.
  llvm::BasicBlock *ToBody, *PastBody;
  unsigned Factor;
  /// The test that ends the loop once it is rolled up.
  CountedExit Exit;
  /// The value from which the code takes the remainder's length, and how much the trip count is
  /// above it, modulo the factor.
  llvm::Value *Count;
  uint64_t Excess = 0;

  bool hasPrologue() const { return Entry != Guard; }
};

/// This proves that the main loop runs all whole groups of iterations, and that the guard passes it
/// by only if there are some iterations but no such group. It does not look at what they do.
std::optional<UnrolledLoop> findUnrolled(const llvm::Loop &L,
                                         llvm::FunctionAnalysisManager &Analyses);

} // namespace kinase

#endif
