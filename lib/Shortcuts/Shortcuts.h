// Gives a shortcut at an equality the derivative of the general side.
//
// `if (a != 0) y += a * x` is right for the value at a = 0, and the path taken is wrong for the
// slope. Such a choice is rewritten, in the primal code, to
//
//   accepted = a == 0 && trial(a, x, y)
//   if (a != 0 || accepted) y += a * x
//   y = graft(accepted ? what the short side gives : y, y)
//
// so the analyses and emitters meet each side once, as they did, and need not know of this.
//  1. Conditions.h finds the choices that equalities decide, and Sides.h where their sides meet.
//     Searches.h first brings those that go by control flow into that shape.
//  2. Plan.h drops those that can't be shortcuts, going by Hazards.h, Folding.h, Relations.h,
//     Kinks.h, Saturation.h and Substitutes.h.
//  3. Trial.h makes the test for the others, out of the copies that Speculation.h makes.
#ifndef KINASE_SHORTCUTS_SHORTCUTS_H
#define KINASE_SHORTCUTS_SHORTCUTS_H

#include "Analysis/Activity.h"

#include "llvm/IR/PassManager.h"

namespace kinase {

/// Whether a function in normal form has any test that may be a shortcut. If so, it has been
/// changed in place to show them.
bool exposeShortcuts(llvm::Function &Root, llvm::FunctionAnalysisManager &Analyses);

/// A copy of the analysed function in normal form, or null if it has no shortcuts. Without
/// `HasHeap`, a general side is accepted only if it changes no bit in memory.
llvm::Function *rewriteShortcuts(const ActivityAnalysis &Activity, bool HasHeap,
                                 llvm::FunctionAnalysisManager &Analyses);

/// Says that no comparison in `F` selects a shortcut that is still to be seen to.
void settleComparisons(llvm::Function &F);

/// Gives the trials their bodies, once no more derivatives are to be taken.
void linkTrials(llvm::Module &M);

} // namespace kinase

#endif
