// Gives stretches of a loop a second version without masks, for when none of them would act.
//
// Masks cost little in a loop that LLVM vectorises, and a branch would keep it from that. In other
// loops they keep products from being fused with their sums, or paired.
#ifndef KINASE_RULES_UNMASKING_H
#define KINASE_RULES_UNMASKING_H

#include "llvm/ADT/SetVector.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/PassManager.h"

namespace kinase {

/// Selects of the form `condition ? 0 : product`.
using MaskSet = llvm::SmallSetVector<llvm::SelectInst *, 32>;

void addUnmaskedVersions(llvm::Function &F, const MaskSet &Masks,
                         llvm::FunctionAnalysisManager &Analyses);

} // namespace kinase

#endif
