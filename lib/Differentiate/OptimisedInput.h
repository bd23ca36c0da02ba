// Code that an optimiser has seen before Kinase does.
//
// Where `x == 2` holds, the optimiser writes 2 for `x`. That keeps the value and loses the slope,
// and nothing shows whether it has happened. So the program stops if such a test holds for an
// active `x`, which is rare.
#ifndef KINASE_DIFFERENTIATE_OPTIMISEDINPUT_H
#define KINASE_DIFFERENTIATE_OPTIMISEDINPUT_H

#include "Analysis/Activity.h"
#include "Target/Target.h"

namespace kinase {

/// Whether the module shows that it has been through the optimiser.
bool looksOptimised(const llvm::Module &M);

/// Notes the tests in an optimised function under which a slope may have been lost.
void noteTestsForConstants(llvm::Function &F);

/// Has the program stop where such a test of an active float holds. Returns whether that has
/// changed the code, which must then be analysed again.
bool checkLostSlopes(const ActivityAnalysis &Activity, const Target &Machine);

} // namespace kinase

#endif
