// Gives loops a second version without masks, for when none of them would act.
//
// Masks keep products from being fused with their sums, or paired. Where their conditions do not
// change in a loop, the whole loop gets a version. Otherwise stretches of its blocks do, unless a
// branch would keep LLVM from vectorising it.
#ifndef KINASE_LOOPS_UNMASKING_H
#define KINASE_LOOPS_UNMASKING_H

#include "Rules/Masks.h"

#include "llvm/IR/PassManager.h"

namespace kinase {

void addUnmaskedVersions(llvm::Function &F, const MaskSet &Masks,
                         llvm::FunctionAnalysisManager &Analyses);

} // namespace kinase

#endif
