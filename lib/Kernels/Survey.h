// The kernel that tells the host what a launch will read and write: see Note [Host requests].
#ifndef KINASE_KERNELS_SURVEY_H
#define KINASE_KERNELS_SURVEY_H

#include "Kernels/Subject.h"

namespace kinase::cuda {

/// Gives `Members[KinaseSurveyKernel]`, which has its parameters, a body. The others have theirs.
void defineSurvey(const Subject &S, const Family &Members, llvm::FunctionAnalysisManager &Analyses);

} // namespace kinase::cuda

#endif
