#include "NormalForm/Rows.h"

#include "NormalForm/ControlFlow.h"
#include "NormalForm/Terms.h"
#include "Support/Compat.h"
#include "Support/Marks.h"

#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/ScalarEvolutionExpander.h"

using namespace llvm;

namespace kinase {

CallInst *createTemporary(IRBuilderBase &B, Value *Bytes, bool Frozen) {
  Module &M = *B.GetInsertBlock()->getModule();
  CallInst *Block =
      B.CreateCall(M.getOrInsertFunction("malloc", B.getPtrTy(), B.getInt64Ty()), Bytes);
  marks::Temporary.set(*Block, Frozen ? TemporaryKind::Frozen : TemporaryKind::Scratch);
  Block->setDoesNotThrow();
  return Block;
}

void releaseTemporary(IRBuilderBase &B, Value *Block) {
  Module &M = *B.GetInsertBlock()->getModule();
  B.CreateCall(M.getOrInsertFunction("free", B.getVoidTy(), B.getPtrTy()), Block)
      ->setDoesNotThrow();
}

namespace {

struct Row {
  const SCEV *Start, *Step, *Length;
  /// The inner loop runs only if each of these has the value beside it.
  SmallVector<std::pair<Value *, bool>, 2> Guards = {};
  /// Whether each iteration of the outer loop leaves out one more element at the front.
  bool Shrinks = false;
  /// Then the inner loop runs at all only if these hold, as it does in the first one.
  SmallVector<const SCEVPredicate *, 1> FirstGuards = {};
  /// If not null, the inner loop's parent takes it through so many rows, each this far from the
  /// last.
  const SCEV *Count = nullptr, *Distance = nullptr;
};

} // namespace

static bool isKnownBefore(const SCEV *S, const Loop &L, ScalarEvolution &SE) {
  return SE.isLoopInvariant(S, &L) &&
         SCEVExpander(SE, "").isSafeToExpandAt(S, L.getLoopPreheader()->getTerminator());
}

static bool leavesOnlyAtLatch(const Loop &L) {
  return L.isLoopSimplifyForm() && L.getExitingBlock() == L.getLoopLatch() &&
         isa<BranchInst>(L.getLoopLatch()->getTerminator());
}

/// Whether the comparison has this outcome just if `Trips` is not zero. That never falls below
/// zero.
static bool testsForTrips(Value *Test, bool Outcome, const SCEV *Trips, ScalarEvolution &SE) {
  auto *Compare = dyn_cast<ICmpInst>(Test);
  if (!Compare || Compare->getOperand(0)->getType() != Trips->getType())
    return false;
  CmpInst::Predicate Enters = Outcome ? Compare->getPredicate() : Compare->getInversePredicate();
  const SCEV *Left = SE.getSCEV(Compare->getOperand(0)),
             *Right = SE.getSCEV(Compare->getOperand(1));
  if (Left->isZero()) {
    std::swap(Left, Right);
    Enters = CmpInst::getSwappedPredicate(Enters);
  }
  return Left == Trips && Right->isZero() &&
         is_contained({CmpInst::ICMP_SGT, CmpInst::ICMP_UGT, CmpInst::ICMP_NE}, Enters);
}

/// What the comparison says in the first iteration, if it can only go from this outcome to the
/// other.
static const SCEVPredicate *firstOfFading(Value *Test, bool Outcome, const Loop &Outer,
                                          ScalarEvolution &SE) {
  auto *Compare = dyn_cast<ICmpInst>(Test);
  if (!Compare || !Compare->getOperand(0)->getType()->isIntegerTy())
    return nullptr;
  CmpInst::Predicate Enters = Outcome ? Compare->getPredicate() : Compare->getInversePredicate();
  const SCEV *Left = SE.getSCEV(Compare->getOperand(0)),
             *Right = SE.getSCEV(Compare->getOperand(1));
  if (SE.isLoopInvariant(Left, &Outer)) {
    std::swap(Left, Right);
    Enters = CmpInst::getSwappedPredicate(Enters);
  }
  const auto *Index = dyn_cast<SCEVAddRecExpr>(Left);
  if (!Index || Index->getLoop() != &Outer || !isKnownBefore(Right, Outer, SE) ||
      !isKnownBefore(Index->getStart(), Outer, SE) ||
      SE.getMonotonicPredicateType(Index, Enters) != ScalarEvolution::MonotonicallyDecreasing)
    return nullptr;
  return SE.getComparePredicate(Enters, Index->getStart(), Right);
}

static bool noteGuard(Value *Test, bool Outcome, const Loop &Outer, const SCEV *Trips, Row &R,
                      ScalarEvolution &SE) {
  if (Outer.isLoopInvariant(Test)) {
    R.Guards.emplace_back(Test, Outcome);
    return true;
  }
  if (!R.Shrinks)
    return testsForTrips(Test, Outcome, Trips, SE);
  R.FirstGuards.push_back(firstOfFading(Test, Outcome, Outer, SE));
  return R.FirstGuards.back() != nullptr;
}

/// Follows the way into `Inner` backwards to the header of `Outer`, and notes its conditions.
static bool findGuards(const Loop &Inner, const Loop &Outer, const SCEV *Trips, Row &R,
                       ScalarEvolution &SE, const DominatorTree &Dominators) {
  for (const Loop *L = &Inner; L != &Outer; L = L->getParentLoop()) {
    const Loop &Parent = *L->getParentLoop();
    if (!leavesOnlyAtLatch(Parent))
      return false;
    for (BasicBlock *Block = L->getLoopPreheader();
         !Dominators.dominates(Block, Parent.getLoopLatch());) {
      BasicBlock *Before = Block->getSinglePredecessor();
      auto *Branch = Before ? dyn_cast<BranchInst>(Before->getTerminator()) : nullptr;
      if (!Branch || !Parent.contains(Before))
        return false;
      bool Outcome = Branch->getSuccessor(0) == Block;
      if (Branch->isConditional() &&
          !noteGuard(Branch->getCondition(), Outcome, Outer, Trips, R, SE))
        return false;
      Block = Before;
    }
  }
  return true;
}

static std::optional<Row> findRow(LoadInst &Load, const Loop &Inner, const Loop &Outer,
                                  ScalarEvolution &SE, const DominatorTree &Dominators) {
  const auto *Places = dyn_cast<SCEVAddRecExpr>(SE.getSCEV(Load.getPointerOperand()));
  const SCEV *Last = SE.getBackedgeTakenCount(&Inner);
  if (!Load.isSimple() || !Load.getType()->isFloatingPointTy() || !Places || !Places->isAffine() ||
      Places->getLoop() != &Inner || isa<SCEVCouldNotCompute>(Last) || !leavesOnlyAtLatch(Inner) ||
      !Dominators.dominates(Load.getParent(), Inner.getLoopLatch()))
    return std::nullopt;
  const SCEV *Trips = SE.getAddExpr(Last, SE.getOne(Last->getType()));
  Row R = {Places->getStart(), Places->getOperand(1), Trips};

  // In a triangle the last row is the longest, or the first.
  const auto *Lengths = dyn_cast<SCEVAddRecExpr>(Trips),
             *Starts = dyn_cast<SCEVAddRecExpr>(R.Start);
  const SCEV *Growth = Lengths && Lengths->getLoop() == Inner.getParentLoop()
                           ? Lengths->getStepRecurrence(SE)
                           : nullptr;
  if (Growth && Growth->isOne() && SE.isKnownNonNegative(Lengths->getStart())) {
    const SCEV *LastRow = SE.getBackedgeTakenCount(Lengths->getLoop());
    if (isa<SCEVCouldNotCompute>(LastRow) || LastRow->getType() != Trips->getType())
      return std::nullopt;
    R.Length = SE.getAddExpr(Lengths->getStart(), LastRow);
  } else if (Growth && Growth->isAllOnesValue() && Lengths->getLoop() == &Outer && Starts &&
             Starts->getLoop() == &Outer && Starts->getStepRecurrence(SE) == R.Step) {
    R = {Starts->getStart(), R.Step, Lengths->getStart(), {}, /*Shrinks=*/true};
  } else if (const Loop *Parent = Inner.getParentLoop();
             Parent != &Outer && Starts && Starts->getLoop() == Parent && Starts->isAffine()) {
    const SCEV *LastRow = SE.getBackedgeTakenCount(Parent);
    if (isa<SCEVCouldNotCompute>(LastRow) || !isKnownBefore(LastRow, Outer, SE) ||
        !isKnownBefore(Starts->getOperand(1), Outer, SE))
      return std::nullopt;
    R.Start = Starts->getStart();
    R.Count = SE.getAddExpr(LastRow, SE.getOne(LastRow->getType()));
    R.Distance = Starts->getOperand(1);
  }
  if (!findGuards(Inner, Outer, Trips, R, SE, Dominators) || !isKnownBefore(R.Start, Outer, SE) ||
      !isKnownBefore(R.Step, Outer, SE) || !isKnownBefore(R.Length, Outer, SE))
    return std::nullopt;
  return R;
}

bool canCopyRow(LoadInst &Load, const Loop &Inner, const Loop &Outer, ScalarEvolution &SE,
                const DominatorTree &Dominators) {
  std::optional<Row> R = findRow(Load, Inner, Outer, SE, Dominators);
  return R && !R->Count;
}

bool canCopyColumns(LoadInst &Load, const Loop &Inner, const Loop &Outer, ScalarEvolution &SE,
                    const DominatorTree &Dominators) {
  std::optional<Row> R = findRow(Load, Inner, Outer, SE, Dominators);
  return R && R->Count && !isa<SCEVConstant>(R->Step) &&
         R->Distance == SE.getSizeOfExpr(R->Distance->getType(), Load.getType());
}

bool isStridedRowOfPairs(LoadInst &Load, const Loop &Inner, ScalarEvolution &SE,
                         const DominatorTree &Dominators) {
  const Loop *Outer = Inner.getParentLoop();
  std::optional<Row> R = Outer ? findRow(Load, Inner, *Outer, SE, Dominators) : std::nullopt;
  if (!R || R->Step == SE.getSizeOfExpr(R->Step->getType(), Load.getType()))
    return false;
  const SCEV *Last = SE.getBackedgeTakenCount(Outer);
  Type *Narrow = Type::getInt32Ty(Load.getContext());
  return !isa<SCEVCouldNotCompute, SCEVConstant>(Last) &&
         isa<SCEVConstant>(SE.getMinusSCEV(SE.getTruncateOrZeroExtend(Last, Narrow),
                                           SE.getTruncateOrZeroExtend(R->Length, Narrow)));
}

void copyRow(LoadInst &Load, BasicBlock &Header, FunctionAnalysisManager &Analyses) {
  Function &F = *Header.getParent();
  const LoopInfo &Loops = Analyses.getResult<LoopAnalysis>(F);
  ScalarEvolution &SE = Analyses.getResult<ScalarEvolutionAnalysis>(F);
  const Loop &Inner = *Loops[Load.getParent()], &Outer = *Loops[&Header];
  std::optional<Row> R =
      findRow(Load, Inner, Outer, SE, Analyses.getResult<DominatorTreeAnalysis>(F));
  if (!R)
    return;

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
  for (const SCEVPredicate *Holds : R->FirstGuards)
    R->Guards.emplace_back(Expander.expandCodeForPredicate(Holds, Entry), false);
  Expander.clear();
  Value *Total = Count ? B.CreateMul(Count, Length) : Length;
  for (auto [Test, Outcome] : R->Guards)
    Total = B.CreateSelect(Outcome ? Test : B.CreateNot(Test), Total, B.getInt64(0));
  Type *Ty = Load.getType();
  Value *Size = B.getInt64(F.getDataLayout().getTypeAllocSize(Ty));
  Value *Copy = createTemporary(B, B.CreateMul(Total, Size), /*Frozen=*/true), *To = Copy;
  IRBuilder<> After(exitOf(Outer), exitOf(Outer)->getFirstInsertionPt());
  releaseTemporary(After, Copy);

  B.SetInsertPoint(SplitBlockAndInsertIfThen(B.CreateIsNotNull(Total), Entry, false));
  auto EnterLoop = [&](Value *Trips) {
    auto [Body, Counter] = SplitBlockAndInsertSimpleForLoop(Trips, B.GetInsertPoint());
    B.SetInsertPoint(Body);
    B.SetCurrentDebugLocation(Load.getDebugLoc());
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
}

} // namespace kinase
