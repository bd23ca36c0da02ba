// Collects what has to hold before a nest for a faster version of it to be right, and emits one
// test of it all.
#ifndef KINASE_LOOPS_ENTRYTEST_H
#define KINASE_LOOPS_ENTRYTEST_H

#include "Loops/Extents.h"

namespace kinase {

/// Bytes from a pointer.
struct ByteRange {
  llvm::Value *Base;
  const llvm::SCEV *First, *End;
};

class EntryTest {
public:
  EntryTest(const llvm::Loop &Nest, llvm::FunctionAnalysisManager &Analyses);

  /// Both are signed words.
  void require(const llvm::SCEV *Less, const llvm::SCEV *More);
  /// That the instruction, which has fixed guards, runs in every iteration.
  void requireToRun(const llvm::Instruction &I);
  /// Widens the range, whose base may be null, to hold an extent from the same base.
  void include(ByteRange &Range, const Extent &Covered);
  /// Says whether each of the accesses has an extent.
  bool requireApart(const ByteRange &Range, llvm::ArrayRef<llvm::Instruction *> Accesses);

  llvm::Value *emit() const;

private:
  const llvm::Loop &Nest;
  llvm::FunctionAnalysisManager &Analyses;
  llvm::ScalarEvolution &SE;
  llvm::SmallSetVector<std::pair<llvm::Value *, unsigned>, 4> Guards;
  llvm::SmallSetVector<std::pair<const llvm::SCEV *, const llvm::SCEV *>, 4> Orders;
  llvm::SmallVector<std::pair<ByteRange, ByteRange>> Apart;
};

} // namespace kinase

#endif
