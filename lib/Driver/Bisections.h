// Warns of an argument that reaches the result only by steering a search, as in bisection.
//
// The derivative of the path taken is then zero, though the number that the search closes in on
// does move with the argument. A *search* is a loop in which a comparison chooses the next value of
// a float, and that float comes back into the comparison. To keep thresholds, tolerances and
// running maxima out of it, the float has to reach the result, and must either have no derivative
// at all, or be one of two ends that the comparison chooses between.
#ifndef KINASE_DRIVER_BISECTIONS_H
#define KINASE_DRIVER_BISECTIONS_H

#include "Analysis/Activity.h"
#include "Driver/Request.h"

namespace kinase {

void warnOfBisections(const Request &R, const ActivityAnalysis &Activity,
                      llvm::FunctionAnalysisManager &Analyses);

} // namespace kinase

#endif
