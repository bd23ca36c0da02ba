// The functions whose derivatives the kernels of a family run.
#ifndef KINASE_KERNELS_VARIANTS_H
#define KINASE_KERNELS_VARIANTS_H

#include "Kernels/Subject.h"

namespace kinase::cuda {

/// A gradient runs the kernel again, so that has to do the same each time. One of integers alone
/// has no gradient.
llvm::Error checkRepeatable(const Subject &S);

/// A copy of the subject for one member. That of a gradient prints nothing, and that of the fast
/// one has pointers that are apart. It gets one more parameter for each of these operands in turn:
/// - with `KinaseClears`, its shadow or null;
/// - in the fast gradient, with `KinaseWidened`, floats that stand for its halves and take their
///   derivatives.
llvm::Function &createVariant(const Subject &S, KinaseKernel Member);

/// Decides which operands get such a parameter.
void chooseVariants(Subject &S);

/// Erases the writes to an output that nothing reads. Returns whether none is left.
bool dropWrites(llvm::Argument &Output);

} // namespace kinase::cuda

#endif
