// Carries out the plans of Analysis/Summations.h.
#ifndef KINASE_REWRITES_RESTRUCTURE_H
#define KINASE_REWRITES_RESTRUCTURE_H

#include "Analysis/Activity.h"

namespace kinase {

/// A function in normal form that computes the same as the question's, and has a cheaper gradient.
/// Null if there is nothing to gain. Functions that other requests may use are left as they are.
llvm::Function *restructure(const ActivityAnalysis &Activity,
                            llvm::FunctionAnalysisManager &Analyses);

} // namespace kinase

#endif
