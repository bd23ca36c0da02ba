// The functions whose derivatives the kernels of a family run.
#ifndef KINASE_KERNELS_VARIANTS_H
#define KINASE_KERNELS_VARIANTS_H

#include "Kernels/Subject.h"

namespace kinase::cuda {

/// A copy of the subject for one member. That of a gradient prints nothing, and that of the fast
/// one has pointers that are apart. It gets one more parameter for each of these operands in turn:
/// - with `KinaseClears`, its shadow or null;
/// - in the fast gradient, with `KinaseWidened`, floats that stand for its halves and take their
///   derivatives.
llvm::Function &createVariant(const Subject &S, KinaseKernel Member);

/// Decides which operands get such a parameter. A gradient runs the kernel again, so this refuses
/// one for a kernel that has floats and may not do the same each time.
llvm::Error chooseVariants(Subject &S, bool HasGradient);

/// Erases the writes to an output that nothing reads. Returns whether none is left.
bool dropWrites(llvm::Argument &Output);

/// For a gradient that has lost its outputs: drops the forward sweep's tiles if nothing reads them.
void dropUnreadFills(llvm::Function &Gradient, llvm::FunctionAnalysisManager &Analyses);

} // namespace kinase::cuda

#endif
