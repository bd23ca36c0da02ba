// What becomes known about a loop once it is countable: the range of each index, which settles
// bounds checks, and the value that each index ends with.

#include "Broadcast/Indices.h"

#include "llvm/Transforms/Utils/Local.h"
#include "llvm/Transforms/Utils/LoopUtils.h"
#include "llvm/Transforms/Utils/ScalarEvolutionExpander.h"

using namespace llvm;

namespace kinase {

static bool holdsOnEntry(ICmpInst::Predicate P, const SCEV *X, const SCEV *Y, const Loop &L,
                         ScalarEvolution &SE) {
  // A last index is often the bound less 1, and then only a wrap could spoil the order.
  if (P == ICmpInst::ICMP_ULT && SE.getMinusSCEV(Y, X)->isOne())
    return SE.isKnownNonZero(SE.applyLoopGuards(Y, &L));
  return SE.isLoopEntryGuardedByCond(&L, P, X, Y);
}

/// Whether `Index` stays below `Bound`, as unsigned numbers, until the latch ends its loop.
static bool staysBelow(const SCEV *Index, const SCEV *Bound, ScalarEvolution &SE) {
  const auto *Rec = dyn_cast<SCEVAddRecExpr>(Index);
  if (!Rec || !Rec->isAffine() || !Rec->getType()->isIntegerTy())
    return false;
  const Loop &L = *Rec->getLoop();
  if (!L.getLoopLatch() || !SE.isAvailableAtLoopEntry(Bound, &L))
    return false;
  const SCEV *Last = SE.getExitCount(&L, L.getLoopLatch());
  if (isa<SCEVCouldNotCompute>(Last) || Last->getType() != Rec->getType())
    return false;
  // The index runs from 0 to `Last`, or back.
  bool Up = Rec->getOperand(1)->isOne() && Rec->getStart()->isZero();
  bool Down = Rec->getOperand(1)->isAllOnesValue() && Rec->getStart() == Last;
  return (Up || Down) && holdsOnEntry(ICmpInst::ICMP_ULT, Last, Bound, L, SE);
}

static std::optional<bool> settle(ICmpInst &Check, ScalarEvolution &SE) {
  if (!SE.isSCEVable(Check.getOperand(0)->getType()))
    return std::nullopt;
  const SCEV *X = SE.getSCEV(Check.getOperand(0)), *Y = SE.getSCEV(Check.getOperand(1));
  ICmpInst::Predicate P = Check.getPredicate();
  if (P == ICmpInst::ICMP_UGT || P == ICmpInst::ICMP_ULE) {
    std::swap(X, Y);
    P = ICmpInst::getSwappedPredicate(P);
  }
  if ((P == ICmpInst::ICMP_ULT || P == ICmpInst::ICMP_UGE) && staysBelow(X, Y, SE))
    return P == ICmpInst::ICMP_ULT;
  return SE.evaluatePredicateAt(P, X, Y, &Check);
}

bool dropShapeChecks(Loop &L, LoopAnalyses &A) {
  if (L.getExitingBlock())
    return false;
  SmallVector<Value *, 4> Conditions;
  for (BasicBlock *BB : L.blocks())
    if (auto *Branch = dyn_cast<BranchInst>(BB->getTerminator()))
      if (Branch->isConditional() && BB != L.getLoopLatch() && A.LI.getLoopFor(BB) == &L)
        Conditions.push_back(skipFreeze(Branch->getCondition()));

  // Parts of a check may have been hoisted out of the loop.
  SmallVector<std::pair<Instruction *, bool>, 4> Settled;
  for (Instruction *I : sliceOf(Conditions, *L.getOutermostLoop()))
    if (auto *Check = dyn_cast<ICmpInst>(I); Check && !Check->use_empty())
      if (std::optional<bool> Result = settle(*Check, A.SE))
        Settled.push_back({Check, *Result});
  if (Settled.empty())
    return false;
  forgetNest(L, A.SE);
  for (auto [Check, Result] : Settled)
    Check->replaceAllUsesWith(ConstantInt::getBool(Check->getContext(), Result));
  return true;
}

bool rewriteFinalIndices(Loop &L, LoopAnalyses &A) {
  bool Changed = formLCSSARecursively(L, A.DT, &A.LI, &A.SE);
  SCEVExpander Expander(A.SE, "final");
  Expander.disableCanonicalMode();
  SmallVector<WeakTrackingVH, 16> Unused;
  if (!rewriteLoopExitValues(&L, &A.LI, &A.TLI, &A.SE, &A.TTI, Expander, &A.DT, AlwaysRepl, Unused))
    return Changed;
  Expander.clear();
  RecursivelyDeleteTriviallyDeadInstructionsPermissive(Unused);
  return true;
}

} // namespace kinase
