// The calls by which a shortcut tries its general side (see Shortcuts/Shortcuts.h).
//
// They leave memory as it was, or change a last bit that has just been written, and what they
// return is constant. So no derivative of any order has to know what they do, and they go to
// declarations until the last request has been served.
#ifndef KINASE_CORE_TRIALS_H
#define KINASE_CORE_TRIALS_H

#include "llvm/IR/Module.h"

namespace kinase {

/// The declaration that stands for a function of a trial.
llvm::Function &declareTrial(llvm::Function &Body);
bool isTrial(const llvm::Value &V);

/// Sends the calls to their bodies.
void revealTrials(llvm::Module &M);

/// Says that no comparison in `F` selects a shortcut that is still to be seen to.
void settleComparisons(llvm::Function &F);
bool isSettled(const llvm::Instruction &Comparison);

} // namespace kinase

#endif
