// Unrolls the outer loop of a nest, and jams the copies of its inner loops together:
//
//     for (i...)                       for (i...; i += 4)
//       for (j...)                =>     for (j...)
//         y[i] += a[i][j] * x[j];          y[i] += a[i][j] * x[j], y[i+1] += ..., y[i+3] += ...;
//
// Each sum keeps its order, and no longer waits for its own last step. The adjoint then adds to the
// shadow of `x` once for four rows, as a blocked product does. A cell such as `y[i]` is kept
// in a register. A test on entry shows that no cell meets any other access; where it fails, all
// iterations are left to the loop that takes the remainder.
//
// LLVM's UnrollAndJam wants one unguarded inner loop, and a proof from DependenceAnalysis.
#ifndef KINASE_LOOPS_JAM_H
#define KINASE_LOOPS_JAM_H

#include "Loops/Plan.h"
#include "Loops/Summary.h"

namespace kinase {

/// Eight rows and their shadows would evict each other from the cache where a row's length is a
/// power of two.
inline constexpr unsigned JammedIterations = 4;
/// In instructions.
inline constexpr unsigned LongestJammed = 120;

/// `Unwritten` are loads that need no such test.
WhyNot againstJam(const LoopSummary &Summary, llvm::ArrayRef<llvm::Instruction *> Unwritten,
                  llvm::FunctionAnalysisManager &Analyses);

/// Says whether it could.
bool unrollAndJam(llvm::BasicBlock &Header, llvm::ArrayRef<llvm::Instruction *> Unwritten,
                  llvm::FunctionAnalysisManager &Analyses);

} // namespace kinase

#endif
