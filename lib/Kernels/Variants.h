// The functions whose derivatives the kernels of a family run.
#ifndef KINASE_KERNELS_VARIANTS_H
#define KINASE_KERNELS_VARIANTS_H

#include "Kernels/Subject.h"

namespace kinase::cuda {

/// A gradient runs the kernel again, so that has to do the same each time.
llvm::Error checkRepeatable(const Subject &S);

/// A copy of the subject that prints nothing.
llvm::Function &createGeneralVariant(const Subject &S);

/// One whose pointers are apart. It gets a last parameter for each operand of halves that many
/// threads read. That stands for the same elements as floats, and takes their derivatives.
llvm::Function &createFastVariant(Subject &S);

/// Erases the writes to an output that nothing reads. Returns whether none is left.
bool dropWrites(llvm::Argument &Output);

} // namespace kinase::cuda

#endif
