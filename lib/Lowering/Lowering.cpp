// Offers each instruction to the families of rewrites.

#include "Lowering/Lowering.h"

#include "Core/Intrinsics.h"
#include "Lowering/Families.h"
#include "Rules/IROperations.h"
#include "Support/Compat.h"
#include "Support/Marks.h"

#include "llvm/IR/InstIterator.h"

using namespace llvm;

namespace kinase {

using namespace lowering;

static bool lowerCall(CallBase &Call) {
  if (lowerMemoryCall(Call))
    return true;
  // A call that a rewrite keeps for its value is marked inactive, and so is never rewritten twice.
  if (marks::Inactive.isOn(Call) || marks::Like.isOn(Call) || Call.isMustTailCall())
    return false;
  if (Call.isInlineAsm())
    return lowerInlineAsm(Call);
  if (tripleOf(*Call.getModule()).isNVPTX() && lowerNvptx(Call))
    return true;
  if (isSharedColumn(Call)) {
    Call.replaceAllUsesWith(Call.getArgOperand(0));
    Call.eraseFromParent();
    return true;
  }
  if (lowerLaunch(Call) || lowerSpecialFunction(Call) || lowerComplexTemplate(Call))
    return true;
  const Function *Callee = getLibraryCallee(Call);
  if (!Callee)
    return lowerRangeReduction(Call);
  if (Callee->isTargetIntrinsic())
    return lowerX86(Call);
  if (Callee->isIntrinsic())
    return lowerLibm(Call) || lowerSoftplus(Call) || lowerStrictFP(Call) || lowerReduction(Call);
  return lowerLibm(Call) || lowerSoftplus(Call) || lowerComplex(Call) || lowerDynamicCast(Call);
}

static bool lowerOnce(Function &F) {
  // A rewrite may split blocks, but it erases no instruction other than the one that it is given.
  SmallVector<Instruction *> Candidates;
  for (Instruction &I : instructions(F))
    if (isa<CallInst, InvokeInst>(I) || I.getOpcode() == Instruction::FAdd ||
        I.getOpcode() == Instruction::FSub)
      Candidates.push_back(&I);

  bool Changed = false;
  for (Instruction *I : Candidates)
    Changed |= isa<CallBase>(I) ? lowerCall(cast<CallBase>(*I)) : lowerMagicRounding(*I);
  Changed |= tripleOf(*F.getParent()).isNVPTX() && joinExchanges(F);
  return lowerMaskedAccesses(F) || Changed;
}

bool lowerLibraryCalls(Function &F) {
  // One rewrite may leave work for another: an x86 gather first becomes a generic one.
  bool Changed = false;
  while (lowerOnce(F))
    Changed = true;
  return Changed;
}

} // namespace kinase
