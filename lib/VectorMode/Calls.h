// Calls to a derivative of any width, in terms of one bundle for each lane.
#ifndef KINASE_VECTORMODE_CALLS_H
#define KINASE_VECTORMODE_CALLS_H

#include "Core/Derivative.h"

namespace kinase {

/// The arguments for the call. The first bundle gives what the lanes share.
Values flattenLanes(const Signature &Own, llvm::ArrayRef<Bundle> Lanes);

llvm::SmallVector<Bundle, 1> resultsOfLanes(llvm::IRBuilderBase &B, const Signature &Own,
                                            llvm::Value *Call, unsigned Width);

} // namespace kinase

#endif
