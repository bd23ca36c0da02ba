// Copies a row that an inner loop reads again and again, so that it can be read from the copy.
#ifndef KINASE_LOOPS_ROWS_H
#define KINASE_LOOPS_ROWS_H

#include "Loops/Summary.h"

namespace kinase {

/// The floats that a load goes through in each iteration of an outer loop.
struct Row {
  const llvm::SCEV *Start, *Step, *Length;
  /// The inner loop runs only if each of these has the value beside it.
  llvm::SmallVector<std::pair<llvm::Value *, bool>, 2> Conditions = {};
  /// Whether each iteration of the outer loop leaves out one more element at the front.
  bool Shrinks = false;
  /// Then the inner loop runs at all only if these hold, as it does in the first one.
  llvm::SmallVector<const llvm::SCEVPredicate *, 1> FirstConditions = {};
  /// If not null, the inner loop's parent takes it through so many rows, each this far from the
  /// last. The copy has them one after the other, so it is the transpose of a matrix that is read
  /// by columns.
  const llvm::SCEV *Count = nullptr, *Distance = nullptr;
};

/// Nothing unless the load steps through the same row in each iteration of `Outer`, or through more
/// or less of it each time, and it is known before `Outer` how much of it that is.
std::optional<Row> findRow(llvm::LoadInst &Load, const llvm::Loop &Outer,
                           llvm::FunctionAnalysisManager &Analyses);

/// Says whether it could. The caller vouches that the row does not change in the loop with this
/// header.
bool copyRow(llvm::LoadInst &Load, llvm::BasicBlock &Header,
             llvm::FunctionAnalysisManager &Analyses);

} // namespace kinase

#endif
