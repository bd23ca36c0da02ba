// The mark on a `select` that tests whether a pointer has a shadow: see Shadow/ActivityTests.h.
#ifndef KINASE_CORE_ACTIVITYTEST_H
#define KINASE_CORE_ACTIVITYTEST_H

#include "llvm/IR/Instructions.h"

namespace kinase {

inline constexpr llvm::StringLiteral ActivityTestMetadata = "kinase.activity-test";

inline bool isActivityTest(const llvm::SelectInst &Select) {
  return Select.hasMetadata(ActivityTestMetadata);
}

} // namespace kinase

#endif
