// Whether a plan whose arrays are unknown could work on a request's active data.
#ifndef KINASE_LIBRARY_FFTW_REACH_H
#define KINASE_LIBRARY_FFTW_REACH_H

#include "Analysis/Config.h"

namespace kinase {

/// True if no planner can have been given memory that holds varied floats. The request's active
/// arguments must be known to be the caller's own. False is the safe answer.
bool isHiddenFromPlans(llvm::Function &Root, const Config &Q, const Registry &Registered);

} // namespace kinase

#endif
