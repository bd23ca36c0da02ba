#include "Loops/Rows.h"

#include "Loops/Temporaries.h"
#include "Support/Blocks.h"
#include "Support/Compat.h"

#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/ScalarEvolutionExpander.h"

using namespace llvm;

namespace kinase {

namespace {
/// What holds of two integers where a comparison has some outcome.
struct Relation {
  CmpInst::Predicate Holds;
  const SCEV *Left, *Right;
};
} // namespace

/// The side that changes in the loop comes first.
static std::optional<Relation> relationOf(Value *Test, bool Outcome, const Loop &L,
                                          ScalarEvolution &SE) {
  auto *Compare = dyn_cast<ICmpInst>(Test);
  if (!Compare || !Compare->getOperand(0)->getType()->isIntegerTy())
    return std::nullopt;
  Relation R = {Outcome ? Compare->getPredicate() : Compare->getInversePredicate(),
                SE.getSCEV(Compare->getOperand(0)), SE.getSCEV(Compare->getOperand(1))};
  return SE.isLoopInvariant(R.Left, &L)
             ? Relation{CmpInst::getSwappedPredicate(R.Holds), R.Right, R.Left}
             : R;
}

/// Says whether the condition for entering the inner loop leaves the row known.
static bool noteCondition(Value *Test, bool Outcome, const Loop &Outer, const SCEV *Trips, Row &R,
                          ScalarEvolution &SE) {
  if (Outer.isLoopInvariant(Test)) {
    R.Conditions.emplace_back(Test, Outcome);
    return true;
  }
  std::optional<Relation> Known = relationOf(Test, Outcome, Outer, SE);
  if (!Known)
    return false;
  auto [Holds, Left, Right] = *Known;
  // It may just say that there are trips, whose number never falls below zero.
  if (!R.Shrinks)
    return Left == Trips && Right->isZero() &&
           is_contained({CmpInst::ICMP_SGT, CmpInst::ICMP_UGT, CmpInst::ICMP_NE}, Holds);
  // Or it can only cease to hold.
  const SCEVAddRecExpr *Index = recurrenceOf(Left, Outer);
  if (!Index || !isKnownOnEntry(Right, Outer, SE) ||
      !isKnownOnEntry(Index->getStart(), Outer, SE) ||
      SE.getMonotonicPredicateType(Index, Holds) != ScalarEvolution::MonotonicallyDecreasing)
    return false;
  R.FirstConditions.push_back(SE.getComparePredicate(Holds, Index->getStart(), Right));
  return true;
}

/// Follows the way into `Inner` backwards to the header of `Outer`, and notes its conditions.
static bool findConditions(const Loop &Inner, const Loop &Outer, const SCEV *Trips, Row &R,
                           ScalarEvolution &SE, const DominatorTree &Dominators) {
  for (const Loop *L = &Inner; L != &Outer; L = L->getParentLoop()) {
    const Loop &Parent = *L->getParentLoop();
    if (!LoopSummary(Parent, SE).LeavesOnlyAtLatch)
      return false;
    for (BasicBlock *Block = L->getLoopPreheader();
         !Dominators.dominates(Block, Parent.getLoopLatch());) {
      BasicBlock *Before = Block->getSinglePredecessor();
      auto *Branch = Before ? dyn_cast<BranchInst>(Before->getTerminator()) : nullptr;
      if (!Branch || !Parent.contains(Before))
        return false;
      bool Outcome = Branch->getSuccessor(0) == Block;
      if (Branch->isConditional() &&
          !noteCondition(Branch->getCondition(), Outcome, Outer, Trips, R, SE))
        return false;
      Block = Before;
    }
  }
  return true;
}

std::optional<Row> findRow(LoadInst &Load, const Loop &Outer, FunctionAnalysisManager &Analyses) {
  Function &F = *Load.getFunction();
  ScalarEvolution &SE = Analyses.getResult<ScalarEvolutionAnalysis>(F);
  const DominatorTree &Dominators = Analyses.getResult<DominatorTreeAnalysis>(F);
  const Loop &Inner = *Analyses.getResult<LoopAnalysis>(F)[Load.getParent()];
  const Loop &Parent = *Inner.getParentLoop();
  const SCEVAddRecExpr *Places = recurrenceOf(Load.getPointerOperand(), Inner, SE);
  if (!Load.isSimple() || !Load.getType()->isFloatingPointTy() || !Places ||
      !Dominators.dominates(Load.getParent(), Inner.getLoopLatch()))
    return std::nullopt;
  const SCEV *Trips = LoopSummary(Inner, SE).trips();
  if (!Trips)
    return std::nullopt;
  Row R = {Places->getStart(), Places->getOperand(1), Trips};

  // In a triangle the last row is the longest, or the first.
  const SCEVAddRecExpr *Lengths = recurrenceOf(Trips, Parent),
                       *Starts = recurrenceOf(R.Start, Parent);
  if (Lengths && Lengths->getOperand(1)->isOne() && SE.isKnownNonNegative(Lengths->getStart())) {
    const SCEV *LastRow = LoopSummary(Parent, SE).Last;
    if (!LastRow || LastRow->getType() != Trips->getType())
      return std::nullopt;
    R.Length = SE.getAddExpr(Lengths->getStart(), LastRow);
  } else if (Lengths && Lengths->getOperand(1)->isAllOnesValue() && &Parent == &Outer && Starts &&
             Starts->getOperand(1) == R.Step) {
    R = {Starts->getStart(), R.Step, Lengths->getStart(), {}, /*Shrinks=*/true};
  } else if (&Parent != &Outer && Starts) {
    R.Start = Starts->getStart();
    R.Count = LoopSummary(Parent, SE).trips();
    R.Distance = Starts->getOperand(1);
  }
  auto IsKnown = [&](const SCEV *S) { return S && isKnownOnEntry(S, Outer, SE); };
  if (!IsKnown(R.Start) || !IsKnown(R.Step) || !IsKnown(R.Length) ||
      (R.Distance && !(IsKnown(R.Count) && IsKnown(R.Distance))) ||
      !findConditions(Inner, Outer, Trips, R, SE, Dominators))
    return std::nullopt;
  return R;
}

bool copyRow(LoadInst &Load, BasicBlock &Header, FunctionAnalysisManager &Analyses) {
  Function &F = *Header.getParent();
  const LoopInfo &Loops = Analyses.getResult<LoopAnalysis>(F);
  ScalarEvolution &SE = Analyses.getResult<ScalarEvolutionAnalysis>(F);
  const Loop &Inner = *Loops[Load.getParent()], &Outer = *Loops[&Header];
  std::optional<Row> R = findRow(Load, Outer, Analyses);
  if (!R)
    return false;

  Instruction *Entry = Outer.getLoopPreheader()->getTerminator();
  IRBuilder<> B(Entry);
  B.SetCurrentDebugLocation(Load.getDebugLoc());
  SCEVExpander Expander(SE, "row");
  auto Expand = [&](const SCEV *S) {
    return S ? Expander.expandCodeFor(S, nullptr, Entry) : nullptr;
  };
  auto AsWord = [&](const SCEV *S) {
    return S ? SE.getTruncateOrZeroExtend(S, B.getInt64Ty()) : nullptr;
  };
  Value *Start = Expand(R->Start), *Step = Expand(R->Step), *Length = Expand(AsWord(R->Length));
  Value *Count = Expand(AsWord(R->Count)), *Distance = Expand(R->Distance);
  const SCEV *First = SE.getZero(B.getInt64Ty()), *One = SE.getOne(B.getInt64Ty());
  if (R->Shrinks || Count)
    First = SE.getAddRecExpr(First, Count ? AsWord(R->Length) : One, Inner.getParentLoop(),
                             SCEV::FlagAnyWrap);
  Value *Index =
      Expander.expandCodeFor(SE.getAddRecExpr(First, One, &Inner, SCEV::FlagNSW), nullptr, &Load);
  for (const SCEVPredicate *Holds : R->FirstConditions)
    R->Conditions.emplace_back(Expander.expandCodeForPredicate(Holds, Entry), false);
  Expander.clear();
  Value *Total = Count ? B.CreateMul(Count, Length) : Length;
  for (auto [Test, Outcome] : R->Conditions)
    Total = B.CreateSelect(Outcome ? Test : B.CreateNot(Test), Total, B.getInt64(0));
  Type *Ty = Load.getType();
  Value *Size = B.getInt64(F.getDataLayout().getTypeAllocSize(Ty));
  Value *Copy = createTemporary(B, B.CreateMul(Total, Size), TemporaryKind::Frozen), *To = Copy;
  releaseTemporary(*Outer.getExitBlock()->getFirstInsertionPt(), Copy);

  B.SetInsertPoint(SplitBlockAndInsertIfThen(B.CreateIsNotNull(Total), Entry, false));
  auto EnterLoop = [&](Value *Trips) {
    auto [Body, Counter] = SplitBlockAndInsertSimpleForLoop(Trips, B.GetInsertPoint());
    B.SetInsertPoint(Body);
    B.SetCurrentDebugLocation(Load.getDebugLoc());
    Body->getParent()->getTerminator()->setDebugLoc(Load.getDebugLoc());
    return Counter;
  };
  if (Count) {
    Value *Which = EnterLoop(Count);
    Start = B.CreatePtrAdd(Start, B.CreateMul(Which, Distance));
    To = B.CreateGEP(Ty, Copy, B.CreateMul(Which, Length));
  }
  Value *Counter = EnterLoop(Length), *From = B.CreatePtrAdd(Start, B.CreateMul(Counter, Step));
  B.CreateStore(B.CreateAlignedLoad(Ty, From, Load.getAlign()), B.CreateGEP(Ty, To, Counter));
  B.SetInsertPoint(&Load);
  Load.setOperand(0, B.CreateInBoundsGEP(Ty, Copy, Index));
  Load.dropUnknownNonDebugMetadata();
  Load.setAlignment(F.getDataLayout().getABITypeAlign(Ty));
  closeLoops(F, Analyses);
  return true;
}

} // namespace kinase
