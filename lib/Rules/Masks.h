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

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/PassManager.h"

namespace kinase {

llvm::Value *createMask(llvm::IRBuilderBase &B, llvm::Value *Condition, llvm::Value *Product);

/// Makes the masks cheap. They keep their tests for NaN if the linker may yet differentiate `F`.
/// With `MayBranch`, loops may get versions without them: see Rules/Unmasking.h.
void settleMasks(llvm::Function &F, llvm::FunctionAnalysisManager &Analyses, bool MayBranch);

} // namespace kinase

#endif
