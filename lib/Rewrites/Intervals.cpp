#include "Rewrites/Intervals.h"

#include "Support/Compat.h"

#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Dominators.h"
#include "llvm/Transforms/Utils/ScalarEvolutionExpander.h"

using namespace llvm;

namespace kinase {

/// Moves pure arithmetic up to the builder.
bool Intervals::hoist(Value *V, unsigned Depth) {
  constexpr unsigned Deepest = 6;
  auto *I = dyn_cast<Instruction>(V);
  if (!I || Dominators.dominates(I, &*B.GetInsertPoint()))
    return true;
  if (Depth == Deepest || I->mayReadOrWriteMemory() || !isSafeToSpeculativelyExecute(I) ||
      !all_of(I->operands(), [&](Value *Operand) { return hoist(Operand, Depth + 1); }))
    return false;
  I->dropPoisonGeneratingFlags();
  I->moveBefore(*B.GetInsertBlock(), B.GetInsertPoint());
  return true;
}

Value *Intervals::exactly(const SCEV *S) {
  bool IsOutOfReach = SCEVExprContains(S, [&](const SCEV *Part) {
    return isa<SCEVAddRecExpr>(Part) ||
           (isa<SCEVUnknown>(Part) && !hoist(cast<SCEVUnknown>(Part)->getValue()));
  });
  SCEVExpander Expander(SE, "bound");
  return IsOutOfReach || !Expander.isSafeToExpand(S)
             ? nullptr
             : B.CreateFreeze(Expander.expandCodeFor(S, nullptr, B.GetInsertPoint()));
}

Interval Intervals::join(Interval One, Interval Other) const {
  if (!One)
    return Other;
  return {B.CreateBinaryIntrinsic(Intrinsic::smin, One.Least, Other.Least),
          B.CreateBinaryIntrinsic(Intrinsic::smax, One.Most, Other.Most)};
}

Interval Intervals::product(Interval One, Interval Other) const {
  Interval Result;
  for (Value *Left : {One.Least, One.Most})
    for (Value *Right : {Other.Least, Other.Most}) {
      Value *Corner = B.CreateMul(Left, Right);
      Result = join(Result, {Corner, Corner});
    }
  return Result;
}

Interval Intervals::compute(const SCEV *S) {
  if (isa<SCEVCouldNotCompute>(S) || SE.getTypeSizeInBits(S->getType()) > 64 ||
      S->getType()->isPointerTy())
    return {};
  if (Value *Exact = exactly(S)) {
    Exact = B.CreateSExt(Exact, B.getInt64Ty());
    return {Exact, Exact};
  }
  SmallVector<Interval, 2> Parts(
      map_range(S->operands(), [&](const SCEV *Part) { return of(Part); }));
  if (Parts.empty() || !all_of(Parts, [](Interval Part) { return bool(Part); }))
    return {};

  if (const auto *Steps = dyn_cast<SCEVAddRecExpr>(S)) {
    const SCEV *Last = SE.getSymbolicMaxBackedgeTakenCount(Steps->getLoop());
    Interval Count = isa<SCEVCouldNotCompute>(Last)
                         ? Interval()
                         : of(SE.getNoopOrZeroExtend(Last, B.getInt64Ty()));
    Interval Step = of(Steps->getStepRecurrence(SE));
    if (!Count || !Step)
      return {};
    // A bound that is negative as a signed word is too large to be of use.
    Valid = B.CreateAnd(B.CreateIsNotNeg(Count.Most), Valid);
    Parts = {Parts.front(), product(Step, {B.getInt64(0), Count.Most})};
  }
  if (isa<SCEVZeroExtendExpr>(S))
    Valid = B.CreateAnd(B.CreateIsNotNeg(Parts.front().Least), Valid);

  Interval Result = Parts.front();
  for (Interval Part : drop_begin(Parts))
    if (isa<SCEVAddExpr, SCEVAddRecExpr>(S))
      Result = {B.CreateAdd(Result.Least, Part.Least), B.CreateAdd(Result.Most, Part.Most)};
    else if (isa<SCEVMulExpr>(S))
      Result = product(Result, Part);
    else if (isa<SCEVMinMaxExpr, SCEVSequentialMinMaxExpr>(S))
      Result = join(Result, Part);
    else
      return {};
  if (S->getType() != B.getInt64Ty())
    for (Value *Bound : {Result.Least, Result.Most})
      Valid = B.CreateAnd(
          B.CreateICmpEQ(B.CreateSExt(B.CreateTrunc(Bound, S->getType()), B.getInt64Ty()), Bound),
          Valid);
  return Result;
}

Interval Intervals::of(const SCEV *S) {
  if (auto Found = Known.find(S); Found != Known.end())
    return Found->second;
  Interval Bounds = compute(S);
  return Known[S] = Bounds;
}

} // namespace kinase
