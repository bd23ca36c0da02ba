// The calls by which a shortcut tries its general side (see Shortcuts/Shortcuts.h).
//
// They leave memory as it was, or change a last bit that has just been written, and what they
// return is constant. So no derivative of any order has to know what they do, and they go to
// declarations until the last request has been served.
#ifndef KINASE_CORE_TRIALS_H
#define KINASE_CORE_TRIALS_H

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"

namespace kinase {

/// The declaration that stands for a function of a trial.
llvm::Function &declareTrial(llvm::Function &Body);

/// Whether it is a call to one. Not if that is marked inactive, which says that its writes count.
bool isTrial(const llvm::Value &V);

/// Whether a float varies for an outer request. Such a request makes it true if so.
llvm::Value *createOuterTest(llvm::IRBuilderBase &B, llvm::Value *V);
bool isOuterTest(const llvm::Value &V);

/// Sends the calls to their bodies, and makes the outer tests that are left false.
void revealTrials(llvm::Module &M);

/// Says that no comparison in `F` selects a shortcut that is still to be seen to.
void settleComparisons(llvm::Function &F);
void markSettled(llvm::Instruction &Comparison);
bool isSettled(const llvm::Instruction &Comparison);

} // namespace kinase

#endif
