// A split derivative as the two sweeps of a gradient, with their arena on the heap.
#ifndef KINASE_REVERSE_SPLIT_SWEEPS_H
#define KINASE_REVERSE_SPLIT_SWEEPS_H

#include "Analysis/ProgramFacts.h"
#include "Reverse/Split/Tape.h"
#include "Shadow/GlobalShadows.h"

namespace kinase {

/// A gradient that has been emitted as two functions.
struct SplitGradient {
  const ProgramFacts &Program;
  Derivative Functions;
  const GlobalShadows &Globals;
};

/// The augmented primal that runs the forward sweep. Run-time errors name `Request`.
llvm::Function &createSweepingPrimal(const SplitSignature &Split, const SplitGradient &Gradient,
                                     const llvm::Instruction &Request, const Target &Machine);

} // namespace kinase

#endif
