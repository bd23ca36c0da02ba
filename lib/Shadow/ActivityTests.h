// The run-time test of a pointer that may be constant.
//
// Every use of the test is a `select`, so that derivatives have no more branches than
// their primals. A constant pointer's tangent is selected to be zero, and what would be written to
// its shadow goes to a spare local. Afterwards, loops and small functions get a second version, for
// the common case that all their pointers are active, in which the selects fold away.
#ifndef KINASE_SHADOW_ACTIVITYTESTS_H
#define KINASE_SHADOW_ACTIVITYTESTS_H

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/PassManager.h"

namespace kinase {

llvm::Value *selectIfActive(llvm::IRBuilderBase &B, llvm::Value *IsActive, llvm::Value *IfActive,
                            llvm::Value *IfConstant);

void versionOnActivity(llvm::Function &F, llvm::FunctionAnalysisManager &Analyses);

} // namespace kinase

#endif
