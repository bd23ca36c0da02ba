// The bytes that an access covers while a whole nest runs, as bounds that are known on entry.
//
// An offset is first written as a start plus, for each loop, a step times the iteration's number.
// The loops are then taken out from the innermost, whose trip count may depend on those around it.
// So the bounds are exact for triangles too.
#ifndef KINASE_LOOPS_EXTENTS_H
#define KINASE_LOOPS_EXTENTS_H

#include "Loops/Summary.h"

namespace kinase {

/// An `i64` in terms of the iterations of a nest. A loop without a step does not change it.
struct AffineForm {
  const llvm::SCEV *Start;
  llvm::SmallMapVector<const llvm::Loop *, const llvm::SCEV *, 4> Steps = {};

  /// Whether the two have the same steps, if perhaps in different loops.
  bool movesLike(const AffineForm &Other) const {
    return llvm::equal(llvm::make_second_range(Steps), llvm::make_second_range(Other.Steps));
  }
};

/// Something that has to hold on entry for a bound to be right.
struct Premise {
  const llvm::SCEV *Less, *More;
};

struct Extent {
  /// A pointer from outside the nest. All else is in bytes from there.
  llvm::Value *Base;
  AffineForm Offset;
  /// The first byte, and the one past the last.
  const llvm::SCEV *First, *End;
  /// At least as many as the times that the access runs.
  const llvm::SCEV *Count;
  /// That no narrow index overflows.
  llvm::SmallVector<Premise, 0> Premises;
};

/// For a load, a store, or the destination of a copy or fill. The bounds hold whenever it runs.
std::optional<Extent> extentOf(llvm::Instruction &Access, const llvm::Loop &Nest,
                               llvm::FunctionAnalysisManager &Analyses);

/// A branch's condition, and the value that it must have.
using Guard = std::pair<llvm::Value *, bool>;

/// What makes a block run in every iteration of a nest that runs to its end, outer guards first.
std::optional<llvm::SmallVector<Guard>> guardsOf(const llvm::BasicBlock &Block,
                                                 const llvm::Loop &Nest,
                                                 llvm::FunctionAnalysisManager &Analyses);

/// The guards of an instruction, if none of them changes in the nest.
std::optional<llvm::SmallVector<Guard>> fixedGuardsOf(const llvm::Instruction &I,
                                                      const llvm::Loop &Nest,
                                                      llvm::FunctionAnalysisManager &Analyses);

/// Whether each loop of the nest leaves only at its latch, and each call in it returns.
bool runsToItsEnd(const llvm::Loop &Nest);

} // namespace kinase

#endif
