// The optimisations that run before differentiation.
//
// They are those of -O2 that remove work, less the ones that lose what a derivative depends on.
// InstCombine erases the types of fields, moves floats as integers and swaps the operands of `fmax`
// whose order decides a tie. GVN replaces `x` by a constant where `x == constant` holds.
#ifndef KINASE_NORMALFORM_SIMPLIFY_H
#define KINASE_NORMALFORM_SIMPLIFY_H

#include "Loops/Plan.h"

namespace kinase {

/// Promotes locals to registers and lowers library calls: cheap, and enough to see the callees.
void tidy(llvm::Function &F, llvm::FunctionAnalysisManager &Analyses);

/// That, and the loop optimisations.
void simplify(llvm::Function &F, llvm::FunctionAnalysisManager &Analyses);

/// What has to wait until `F` will not be inlined any further.
void simplifyForLastTime(llvm::Function &F, llvm::FunctionAnalysisManager &Analyses);

/// Gives nests the shapes that their summaries can describe. This too comes after all inlining.
void regularizeNests(llvm::Function &F, llvm::FunctionAnalysisManager &Analyses, LoopPlans &Plans);

/// Notes what memory `F` touches and whether it throws, for its callers' optimisation.
void inferAttributes(llvm::Function &F, llvm::FunctionAnalysisManager &Analyses);

} // namespace kinase

#endif
