// Lets loops do without masks, which keep products from being fused with their sums, or paired.
//
// A loop in which their conditions do not change gets a second version, for when none would act. In
// other loops, unless LLVM may vectorise them, a stretch of arithmetic first runs without them. A
// mask only ever turns NaN into zero, and NaN spreads, so the stretch is run again with masks only
// if it has given a NaN.
#ifndef KINASE_LOOPS_UNMASKING_H
#define KINASE_LOOPS_UNMASKING_H

#include "Rules/Masks.h"

#include "llvm/IR/PassManager.h"

namespace kinase {

/// The copies of masks are added to the set.
void addUnmaskedVersions(llvm::Function &F, MaskSet &Masks,
                         llvm::FunctionAnalysisManager &Analyses);

} // namespace kinase

#endif
