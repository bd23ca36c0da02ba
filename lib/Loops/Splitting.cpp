#include "Loops/Splitting.h"

#include "Loops/Extents.h"
#include "Loops/Versioner.h"
#include "Rules/IROperations.h"
#include "Support/Blocks.h"
#include "Support/Compat.h"
#include "Support/Leaves.h"
#include "Support/Worklist.h"

#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;

namespace kinase {

namespace {
/// A comparison of an index, which advances by one and does not wrap, with a fixed bound.
struct IndexTest {
  ICmpInst *Compare;
  const SCEVAddRecExpr *Index;
  const SCEV *Bound;
  /// Holds until the index reaches the bound.
  CmpInst::Predicate Approaches;
  /// The comparison's outcomes before the index reaches the bound, there, and past it.
  bool Before, At, Past;

  bool rises() const { return Index->getOperand(1)->isOne(); }
};

/// Iterations in which some tests have known outcomes. It starts where the last one ends, and may
/// be empty.
struct Range {
  Value *End;
  SmallVector<Guard, 4> Known = {};
  bool HasOneAtMost = false;
};
} // namespace

static std::optional<IndexTest> readTest(ICmpInst &Compare, const Loop &L, ScalarEvolution &SE) {
  Type *Ty = Compare.getOperand(0)->getType();
  if (!Ty->isIntegerTy() || Ty->getIntegerBitWidth() > 64)
    return std::nullopt;
  bool IsSwapped = !recurrenceOf(Compare.getOperand(0), L, SE);
  const SCEVAddRecExpr *Index = recurrenceOf(Compare.getOperand(IsSwapped), L, SE);
  const SCEV *Bound = SE.getSCEV(Compare.getOperand(!IsSwapped));
  if (!Index || !isKnownOnEntry(Bound, L, SE) || !isKnownOnEntry(Index->getStart(), L, SE))
    return std::nullopt;
  CmpInst::Predicate Holds = IsSwapped ? Compare.getSwappedPredicate() : Compare.getPredicate();
  bool Rises = Index->getOperand(1)->isOne();
  bool IsSigned = Compare.isEquality() ? Index->hasNoSignedWrap() : Compare.isSigned();
  if (IsSigned ? !Index->hasNoSignedWrap() || !(Rises || Index->getOperand(1)->isAllOnesValue())
               : !Index->hasNoUnsignedWrap() || !Rises)
    return std::nullopt;
  auto OutcomeAt = [&](int Index) { return ICmpInst::compare({8, 1U + Index}, {8, 1}, Holds); };
  CmpInst::Predicate Approaches = !IsSigned ? CmpInst::ICMP_ULT
                                  : Rises   ? CmpInst::ICMP_SLT
                                            : CmpInst::ICMP_SGT;
  return IndexTest{&Compare,
                   Index,
                   Bound,
                   Approaches,
                   OutcomeAt(Rises ? -1 : 1),
                   OutcomeAt(0),
                   OutcomeAt(Rises ? 1 : -1)};
}

/// The comparisons that choose the nest's addresses, or decide a branch that belongs to no loop.
static SmallVector<ICmpInst *> findComparisons(const Loop &L) {
  SmallPtrSet<const BasicBlock *, 8> OfLoops;
  for (const Loop *Each : L.getLoopsInPreorder())
    if (Each->isLoopSimplifyForm())
      OfLoops.insert({Each->getLoopLatch(), Each->getLoopPreheader()->getSinglePredecessor()});
  Worklist<Value *> Deciding;
  for (BasicBlock *Block : L.blocks())
    for (Instruction &I : *Block)
      if (isa<SelectInst>(I) ? I.getType()->isIntOrPtrTy()
                             : isa<BranchInst>(I) && !OfLoops.contains(Block))
        Deciding.insert(I.getOperand(0));
  SmallVector<ICmpInst *> Found;
  for (Value *V : Deciding)
    if (auto *Compare = dyn_cast<ICmpInst>(V))
      Found.push_back(Compare);
    else if (isa<BinaryOperator, SelectInst>(V) && V->getType()->isIntegerTy(1))
      insertAll(Deciding, cast<Instruction>(V)->operand_values());
  return Found;
}

/// A guess at whether most iterations come after the index has passed the bound.
static bool isPassedEarly(const IndexTest &Test, ScalarEvolution &SE) {
  const auto *Way = dyn_cast<SCEVConstant>(SE.getMinusSCEV(Test.Bound, Test.Index->getStart()));
  if (!Way)
    return Test.rises() == (Test.Bound->isZero() || Test.Bound->isAllOnesValue());
  unsigned Trips = SE.getSmallConstantTripCount(Test.Index->getLoop());
  return !Trips || Way->getAPInt().abs().ult(Trips / 2);
}

/// How many of the iterations come before the index reaches the bound, or before it has passed it.
static Value *countUpTo(const IndexTest &Test, bool Passed, const LoopSummary &Summary,
                        Value *Last) {
  Value *Start = Summary.expand(Test.Index->getStart()), *Bound = Summary.expand(Test.Bound);
  IRBuilder<> B(Summary.entry());
  Value *Way = Test.rises() ? B.CreateSub(Bound, Start) : B.CreateSub(Start, Bound);
  Way = B.CreateZExt(Passed ? Way : B.CreateSub(Way, ConstantInt::get(Way->getType(), 1)),
                     Last->getType());
  Value *Any = B.CreateICmp(
      Passed ? CmpInst::getNonStrictPredicate(Test.Approaches) : Test.Approaches, Start, Bound);
  // The bound may be poison if the test never runs.
  Value *Final = B.CreateBinaryIntrinsic(Intrinsic::umin, B.CreateFreeze(Way), Last);
  return B.CreateSelect(B.CreateFreeze(Any), B.CreateAdd(Final, B.getInt64(1)), B.getInt64(0));
}

/// One test is known everywhere. Several are known in the interior, and made at the edges.
static SmallVector<Range, 3> chooseRanges(const LoopSummary &Summary, ArrayRef<IndexTest> Tests) {
  IRBuilder<> B(Summary.entry());
  Value *Last = Summary.expand(Summary.SE.getNoopOrZeroExtend(Summary.Last, B.getInt64Ty()));
  Value *Trips = B.CreateAdd(Last, B.getInt64(1));
  SmallVector<Range, 3> Ranges;
  if (const IndexTest &Only = Tests.front(); Tests.size() == 1) {
    if (Only.Before != Only.At)
      Ranges.push_back({countUpTo(Only, false, Summary, Last), {{Only.Compare, Only.Before}}});
    if (Only.At != Only.Past)
      Ranges.push_back({countUpTo(Only, true, Summary, Last),
                        {{Only.Compare, Only.At}},
                        Only.Before != Only.At});
    Ranges.push_back({Trips, {{Only.Compare, Only.Past}}});
    return Ranges;
  }
  Value *First = B.getInt64(0);
  Range Interior = {Trips};
  for (const IndexTest &Test : Tests) {
    bool IsEarly = isPassedEarly(Test, Summary.SE), Outcome = IsEarly ? Test.Past : Test.Before;
    Value *&Edge = IsEarly ? First : Interior.End;
    Value *Count = countUpTo(Test, IsEarly != (Test.At == Outcome), Summary, Last);
    Edge = B.CreateBinaryIntrinsic(IsEarly ? Intrinsic::umax : Intrinsic::umin, Edge, Count);
    Interior.Known.emplace_back(Test.Compare, Outcome);
  }
  if (First != B.getInt64(0))
    Ranges.push_back({First});
  Ranges.push_back(Interior);
  if (Interior.End != Trips)
    Ranges.push_back({Trips});
  return Ranges;
}

namespace {
/// Puts a row of copies in the place of a loop.
class Splitter {
public:
  explicit Splitter(const LoopSummary &Summary);
  /// Returns the header of the copy, which is skipped if its range is empty.
  BasicBlock *append(const Range &Next);
  void finish();

private:
  /// A value that leaves an iteration, and what it is after the copies so far.
  struct Carried {
    Value *Own, *Latest;
    PHINode *Phi = nullptr;
  };

  Carried *carrierOf(Value *V) {
    return find_if(Leaving, [&](const Carried &Each) { return Each.Own == V; });
  }

  const LoopSummary &Summary;
  IRBuilder<> B;
  Value *First;
  PHINode *Counter;
  SmallMapVector<PHINode *, Value *, 4> Steps;
  SmallVector<Carried> Leaving;
};
} // namespace

Splitter::Splitter(const LoopSummary &Summary)
    : Summary(Summary), B(Summary.entry()), First(B.getInt64(0)) {
  for (PHINode &Phi : Summary.L.getHeader()->phis())
    if (const SCEV *Step = Summary.Inductions.lookup(&Phi))
      Steps[&Phi] = Summary.expand(Step);
    else
      Leaving.push_back({Summary.nextOf(&Phi), Summary.firstOf(&Phi), &Phi});
  for (PHINode &Result : Summary.Exit->phis())
    if (carrierOf(Result.getIncomingValue(0)) == Leaving.end())
      Leaving.push_back({Result.getIncomingValue(0), Constant::getNullValue(Result.getType())});
  Counter = createCounter(Summary.L, B.getInt64Ty(), "trip");
  BasicBlock *Fork = Summary.L.getLoopPreheader();
  Fork->splitBasicBlock(Summary.entry());
  Fork->getTerminator()->eraseFromParent();
  B.SetInsertPoint(Fork);
}

BasicBlock *Splitter::append(const Range &Next) {
  const Loop &L = Summary.L;
  BasicBlock *Fork = B.GetInsertBlock();
  auto AddBlock = [&](const Twine &Name) {
    return BasicBlock::Create(B.getContext(), Name, Fork->getParent(), Summary.Exit);
  };
  ValueToValueMapTy Map;
  BasicBlock *Entry = AddBlock("range");
  Map[L.getLoopPreheader()] = Entry;
  SmallVector<BasicBlock *> Blocks;
  for (BasicBlock *Block : L.blocks()) {
    Map[Block] = Blocks.emplace_back(CloneBasicBlock(Block, Map, "", Fork->getParent()));
    Blocks.back()->moveBefore(Summary.Exit);
  }
  BasicBlock *Join = AddBlock("range.end");
  Map[Summary.Exit] = Join;
  for (auto [Compare, Outcome] : Next.Known)
    Map[Compare] = B.getInt1(Outcome);
  remapInstructionsInBlocks(Blocks, Map);
  // What `restrict` says of one inlined call does not hold between the copies.
  SmallVector<MDNode *> Scopes;
  identifyNoAliasScopesToClone(Blocks, Scopes);
  cloneAndAdaptNoAliasScopes(Scopes, Blocks, B.getContext(), "range");
  auto CopyOf = [&](Value *V) { return Map.count(V) ? &*Map[V] : V; };
  auto Start = [&](PHINode *Phi, Value *V) {
    cast<PHINode>(Map[Phi])->setIncomingValueForBlock(Entry, V);
  };

  Value *End = B.CreateBinaryIntrinsic(Intrinsic::umax, First, Next.End);
  Value *Trips = B.CreateSub(End, First);
  B.CreateCondBr(B.CreateIsNull(Trips), Join, Entry);
  B.SetInsertPoint(Entry);
  for (auto [Phi, Step] : Steps)
    Start(Phi, advance(B, Summary.firstOf(Phi), Step, First));
  B.CreateBr(Blocks.front());
  auto *Back = cast<BranchInst>(Map[L.getLoopLatch()->getTerminator()]);
  Back->setCondition(IRBuilder<>(Back).CreateICmp(Back->getSuccessor(0) == Join ? CmpInst::ICMP_EQ
                                                                                : CmpInst::ICMP_NE,
                                                  CopyOf(Summary.nextOf(Counter)), Trips));
  if (Next.HasOneAtMost)
    Back->setCondition(B.getInt1(Back->getSuccessor(0) == Join));
  B.SetInsertPoint(Join);
  for (Carried &Each : Leaving) {
    if (Each.Phi)
      Start(Each.Phi, Each.Latest);
    PHINode *Joined = B.CreatePHI(Each.Own->getType(), 2);
    Joined->addIncoming(std::exchange(Each.Latest, Joined), Fork);
    Joined->addIncoming(CopyOf(Each.Own), Back->getParent());
  }
  First = End;
  return Blocks.front();
}

void Splitter::finish() {
  for (PHINode &Result : Summary.Exit->phis())
    Result.addIncoming(carrierOf(Result.getIncomingValue(0))->Latest, B.GetInsertBlock());
  B.CreateBr(Summary.Exit);
  SmallVector<BasicBlock *> Old = {Summary.L.getLoopPreheader()};
  append_range(Old, Summary.L.blocks());
  DeleteDeadBlocks(Old);
}

static WhyNot againstSplit(const LoopSummary &Summary) {
  constexpr unsigned FewTrips = 8;
  const Loop &L = Summary.L;
  if (!Summary.isCounted() || !runsToItsEnd(L) ||
      Summary.Last->getType()->getIntegerBitWidth() > 64)
    return "its trip count is not known when it starts";
  unsigned Most = Summary.SE.getSmallConstantMaxTripCount(&L);
  if (Most && Most < FewTrips)
    return "it has few iterations";
  bool ReadsFloats = false;
  for (BasicBlock *Block : L.blocks())
    for (Instruction &I : *Block) {
      if (isa<AllocaInst>(I) || (isa<CallBase>(I) && !isa<IntrinsicInst>(I) && !findScalarRule(I)))
        return "it makes calls";
      ReadsFloats |= isa<LoadInst>(I) && I.getType()->isFloatingPointTy();
    }
  return ReadsFloats ? nullptr : "it reads no array of floats";
}

namespace {
/// The headers of a loop's copies: those in which the tests are known, and the others.
struct Copies {
  SmallVector<BasicBlock *, 3> Interiors, Edges;
};
} // namespace

/// None if it is left whole.
static Copies split(const Loop &L, ScalarEvolution &SE, LoopPlans &Plans) {
  SmallVector<IndexTest> Tests;
  for (ICmpInst *Compare : findComparisons(L))
    if (std::optional<IndexTest> Test =
            L.contains(Compare) ? readTest(*Compare, L, SE) : std::nullopt)
      Tests.push_back(*Test);
  if (Tests.empty())
    return {};
  LoopSummary Summary(L, SE);
  if (Plans.emplace_back(L).rulesOut(Choice::Split, againstSplit(Summary)))
    return {};
  Plans.back().choose(Choice::Split, "it is cut where the tests of its counter change");
  SmallVector<Range, 3> Ranges = chooseRanges(Summary, Tests);
  Copies Made;
  Splitter Row(Summary);
  for (const Range &Each : Ranges)
    (Each.Known.empty() ? Made.Edges : Made.Interiors).push_back(Row.append(Each));
  Row.finish();
  return Made;
}

/// From the outside in, so that the edges of a grid are not split again.
bool splitIndexSets(Function &F, FunctionAnalysisManager &Analyses, LoopPlans &Plans) {
  constexpr unsigned MostLoops = 16, MostInstructions = 200;
  SmallVector<BasicBlock *> Waiting;
  auto Enter = [&](const auto &Loops) {
    append_range(Waiting, map_range(Loops, std::mem_fn(&Loop::getHeader)));
  };
  auto LoopAt = [&](BasicBlock *Header) -> Loop & {
    return *Analyses.getResult<LoopAnalysis>(F).getLoopFor(Header);
  };
  unsigned Done = 0;
  for (Enter(Analyses.getResult<LoopAnalysis>(F)); !Waiting.empty() && Done < MostLoops;) {
    const Loop &L = LoopAt(Waiting.pop_back_val());
    Copies Made;
    if (canCopy(L, MostInstructions))
      Made = split(L, Analyses.getResult<ScalarEvolutionAnalysis>(F), Plans);
    if (Made.Interiors.empty()) {
      Enter(L);
      continue;
    }
    Done++;
    Analyses.invalidate(F, PreservedAnalyses::none());
    closeLoops(F, Analyses);
    for (BasicBlock *Header : Made.Interiors)
      Enter(LoopAt(Header));
    for (BasicBlock *Header : Made.Edges)
      for (Loop *Edge : LoopAt(Header).getLoopsInPreorder())
        markAsRare(*Edge);
  }
  return Done;
}

} // namespace kinase
