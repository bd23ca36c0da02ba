// The function that decides, at an equality, whether the general side gives the derivative.
//
// It runs the general side and then the short one, each from the present state of memory, which it
// puts back. Both must get to the join, and agree in their outcomes and in all that they have
// written. If anything can be nudged, they must also agree in a *probe*, which does that.
//
// A trial leaves memory as it was, or changes a last bit that has just been written, and what it
// returns is constant. So no derivative of any order has to know what it does, and its calls go to
// declarations until the last request has been replaced.
#ifndef KINASE_SHORTCUTS_TRIAL_H
#define KINASE_SHORTCUTS_TRIAL_H

#include "Shortcuts/Speculation.h"

namespace kinase::shortcuts {

struct Ruling {
  llvm::Value *Accepted;
  /// What `emitPatch` needs, or zero if memory needs no patch. Null if it never does.
  llvm::Value *Patch = nullptr;
  /// What the short side gives for each outcome.
  Values Exact = {};
  /// Whether the analyses have to know that the patch writes.
  bool PatchShows = false;
};

/// Makes the trial, and calls it with the values of the shortcut's inputs.
Ruling emitTrial(llvm::IRBuilderBase &B, const Shortcut &S, llvm::ArrayRef<llvm::Value *> Inputs,
                 Speculator &Callees);

/// Gives memory, after the general side has run, the bits that the short one would have left.
/// `Outcomes` are those of the general side.
void emitPatch(llvm::IRBuilderBase &B, llvm::Value *Patch, bool Shows,
               llvm::ArrayRef<llvm::Value *> Outcomes);

} // namespace kinase::shortcuts

#endif
