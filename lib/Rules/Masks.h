// Keeps 0 × ∞ out of derivatives.
//
// A *mask* stands after a product that is known to be zero or NaN where some condition holds, and
// makes it zero there. It is emitted so that it can be differentiated again:
//
//     condition && isnan(product) ? 0 : product
//
// as a product that is zero may well have a derivative that is not. When no derivative is left to
// take, the test for NaN goes, and so does each mask that a later one makes needless.
#ifndef KINASE_RULES_MASKS_H
#define KINASE_RULES_MASKS_H

#include "llvm/ADT/SetVector.h"
#include "llvm/IR/IRBuilder.h"

namespace kinase {

llvm::Value *createMask(llvm::IRBuilderBase &B, llvm::Value *Condition, llvm::Value *Product);

/// Selects of the form `condition ? 0 : product`.
using MaskSet = llvm::SmallSetVector<llvm::SelectInst *, 32>;

/// Makes the masks cheap, and returns those that are left.
MaskSet simplifyMasks(llvm::Function &F);

/// For code that the linker may yet differentiate.
void restoreTestsForNaN(const MaskSet &Masks);

} // namespace kinase

#endif
