// Warns of an argument that reaches the result only by steering a search, as in bisection.
//
// The derivative of the path taken is then zero, though the number that the search closes in on
// does move with the argument. A *search* is a loop in which a comparison chooses the next value of
// a float, and that float comes back into the comparison. To keep thresholds, tolerances and
// running maxima out of it, the float has to reach the result, and must either have no derivative
// at all, or be one of two ends that the comparison chooses between.
#ifndef KINASE_DIFFERENTIATE_BISECTIONS_H
#define KINASE_DIFFERENTIATE_BISECTIONS_H

#include "Analysis/Activity.h"

#include "llvm/IR/PassManager.h"

namespace kinase {

/// `Source` is the user's function, whose normal form has been analysed.
void warnOfBisections(const llvm::Function &Source, const ActivityAnalysis &Activity,
                      llvm::FunctionAnalysisManager &Analyses);

/// As in "the comparison in 'f' at f.c:3". It names the user's code rather than a library's.
std::string describeDecision(const llvm::Instruction &I);

} // namespace kinase

#endif
