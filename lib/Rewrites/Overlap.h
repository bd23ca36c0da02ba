// Tests on entry that a function's outputs do not overlap its inputs.
//
// Without `restrict`, each store to an output may overwrite any input, so the reverse sweep has to
// save all that the loops read. Where the ranges that the function accesses follow from its
// arguments, a second gradient can take them to be apart.
#ifndef KINASE_REWRITES_OVERLAP_H
#define KINASE_REWRITES_OVERLAP_H

#include "Core/Derivative.h"

#include "llvm/IR/PassManager.h"

namespace kinase {

struct Separation {
  /// Takes the function's arguments, and says whether `Assuming` computes the same with them.
  llvm::Function *Test;
  /// A copy whose outputs are `noalias`.
  llvm::Function *Assuming;
};

/// Nothing if the function, which is in normal form, has nothing to gain, or can't be bounded.
std::optional<Separation> separateOutputs(llvm::Function &F,
                                          llvm::FunctionAnalysisManager &Analyses);

/// A function that calls one of two gradients: the first if both the primals and the shadows pass.
llvm::Function &createChoice(const Signature &Own, llvm::Function &Test, llvm::Function &IfTrue,
                             llvm::Function &IfFalse);

} // namespace kinase

#endif
