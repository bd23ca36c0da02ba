// The families of rewrites, one to a file. Each returns whether it changed anything.
#ifndef KINASE_LOWERING_FAMILIES_H
#define KINASE_LOWERING_FAMILIES_H

#include "llvm/IR/InstrTypes.h"

namespace kinase::lowering {

bool joinExchanges(llvm::Function &F);
void lowerContests(llvm::Function &F);
bool lowerComplex(llvm::CallBase &Call);
bool lowerComplexTemplate(llvm::CallBase &Call);
bool lowerDynamicCast(llvm::CallBase &Call);
bool lowerInlineAsm(llvm::CallBase &Call);
bool lowerLaunch(llvm::CallBase &Call);
bool lowerLibm(llvm::CallBase &Call);
bool lowerMagicRounding(llvm::Instruction &I);
bool lowerMaskedAccesses(llvm::Function &F);
bool lowerMemoryCall(llvm::CallBase &Call);
bool lowerNvptx(llvm::CallBase &Call);
bool lowerPtx(llvm::CallBase &Call);
bool lowerReduction(llvm::CallBase &Call);
bool lowerRangeReduction(llvm::CallBase &Call);
bool lowerSoftplus(llvm::CallBase &Call);
bool lowerSpecialFunction(llvm::CallBase &Call);
bool lowerStrictFP(llvm::CallBase &Call);
bool lowerX86(llvm::CallBase &Call);

/// Whether the program could notice a math function's effects on `errno` or on the floating-point
/// environment.
bool observesMathEffects(const llvm::Function &F);

} // namespace kinase::lowering

#endif
