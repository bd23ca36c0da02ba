#include "Analysis/Summations.h"

#include "Analysis/Footprint.h"
#include "Analysis/ProgramFacts.h"
#include "Analysis/Reductions.h"
#include "Analysis/Schedule.h"
#include "Analysis/Seeds.h"
#include "Core/Intrinsics.h"
#include "NormalForm/Rows.h"
#include "Rules/IROperations.h"
#include "Support/Marks.h"
#include "Support/Options.h"

using namespace llvm;

namespace kinase {

namespace {

class Planner {
public:
  Planner(const ActivityAnalysis &Activity, FunctionAnalysisManager &Analyses)
      : Activity(Activity), Tree(Activity.types().tree()), Analyses(Analyses), Memory(Activity),
        Order(Activity, Memory, Analyses), Nodes(Activity.types()),
        RoundingIsFree(isRoundingFree(Activity, Memory)) {}

  std::map<unsigned, Restructuring> run();

private:
  bool isActive(const Value *V) const { return Activity.isActive(Activity.vertexOf(*In, V)); }
  bool isVaried(const Value *V) const { return Activity.isVaried(Activity.vertexOf(*In, V)); }
  /// The threads of a GPU have neither vectors nor a heap to spare.
  bool isAlone() const { return Tree.config().Threads == Concurrency::Serial; }
  std::optional<Footprint> footprintOf(const Loop &L);
  bool findSums(const Loop &L, Summation &S) const;
  bool isIndependent(const Footprint &Touched, SmallVectorImpl<Scratch> &Outside) const;
  bool canBeEarly(const Loop &L, const Summation &S, const Footprint &Touched) const;
  bool canBeRerun(const Loop &L, const Footprint &Touched) const;
  bool fillsTape(const Footprint &Touched) const;
  std::optional<Summation> plan(const Loop &L);
  void findSummations(ArrayRef<Loop *> Loops);
  bool isInBatch(const Loop &L) const;
  const Loop *findLoopToCopyAround(LoadInst &Load, const Loop &L);
  void findRows(const Loop &L);

  const ActivityAnalysis &Activity;
  const CallTree &Tree;
  FunctionAnalysisManager &Analyses;
  Overwrites Memory;
  Schedule Order;
  NodeUses Nodes;
  bool RoundingIsFree;
  const Instance *In = nullptr;
  std::map<unsigned, Restructuring> Plans;
  /// These bound the growth of the code, and the sites that are looked at.
  int SummationsLeft = 24, RowsLeft = 24;
  int64_t SitesLeft = 0;
};

} // namespace

std::optional<Footprint> Planner::footprintOf(const Loop &L) {
  if (SitesLeft < 0)
    return std::nullopt;
  Footprint Touched(Activity, Memory, Nodes, *In, L);
  SitesLeft -= static_cast<int64_t>(Touched.sites().size());
  return Touched;
}

/// Says if active floats leave an iteration only in sums, and at least one does.
bool Planner::findSums(const Loop &L, Summation &S) const {
  SmallPtrSet<Value *, 4> Totals;
  for (PHINode &Phi : L.getHeader()->phis())
    if (!findReduction(Phi, L).empty()) {
      S.Sums.push_back(&Phi);
      Totals.insert(Phi.getIncomingValueForBlock(L.getLoopLatch()));
    } else if (isActive(&Phi)) {
      return false;
    }
  ScalarEvolution &SE = Analyses.getResult<ScalarEvolutionAnalysis>(In->Code.F);
  return any_of(S.Sums, [&](PHINode *Sum) { return isActive(Sum); }) &&
         all_of(exitOf(L)->phis(), [&](PHINode &Result) {
           Value *Last = Result.getIncomingValue(0);
           return Activity.carrierOf(*In, &Result) == Carrier() || Totals.contains(Last) ||
                  (Last->getType()->isPointerTy() &&
                   SE.hasComputableLoopEvolution(SE.getSCEV(Last), &L));
         });
}

bool Planner::isIndependent(const Footprint &Touched, SmallVectorImpl<Scratch> &Outside) const {
  SmallSetVector<unsigned, 4> Changed;
  for (Site S : Touched.sites()) {
    const Instruction &I = S.instruction();
    bool ReadsUnseen = isa<CallBase>(I) && I.mayReadFromMemory() && !changedBy(S) &&
                       !createsBlock(S) && !is_contained({Role::Body, Role::Harmless}, S.role());
    if (Memory.isObservable(S) || ReadsUnseen || keepsItsTurn(S))
      return false;
    if (const Value *Pointer = createsBlock(S) ? &I : changedBy(S))
      Changed.insert(Touched.nodeOf(S, Pointer));
  }
  return all_of(Changed, [&](unsigned Node) { return Touched.isScratch(Node, Outside, Analyses); });
}

bool Planner::canBeEarly(const Loop &L, const Summation &Sum, const Footprint &Touched) const {
  Instruction &Start = *L.getLoopPreheader()->getTerminator();
  if (!Order.isWhole(*In) || Memory.mayThrowFrom({In, In->Code.Numbers.lookup(&Start)}))
    return false;
  SeedFinder Seeds(Activity, Memory, *In, Analyses);
  for (PHINode *Phi : Sum.Sums) {
    auto IsTotal = [&](PHINode &Result) {
      return Result.getIncomingValue(0) == Phi->getIncomingValueForBlock(L.getLoopLatch());
    };
    auto Total = find_if(exitOf(L)->phis(), IsTotal);
    if (isActive(Phi) && (count_if(exitOf(L)->phis(), IsTotal) != 1 || !Seeds.find(*Total, Start)))
      return false;
  }

  SmallSetVector<unsigned, 4> Private;
  for (Site S : Touched.sites()) {
    if (keepsItsTurn(S))
      return false;
    for (const Value *Pointer : findOrderedPointers(Activity, Memory, S))
      Private.insert(Touched.nodeOf(S, Pointer));
  }
  SmallVector<Scratch> Outside;
  return all_of(Private,
                [&](unsigned Node) { return Touched.isScratch(Node, Outside, Analyses); }) &&
         none_of(L.getHeader()->phis(), [&](PHINode &Phi) {
           return Private.contains(Activity.types().of(*In, &Phi).Target.Node);
         });
}

/// For independent terms, which change only their scratch.
bool Planner::canBeRerun(const Loop &L, const Footprint &Touched) const {
  // The first run is the primal's own code, which must not free what has moved to the arena.
  for (BasicBlock *Block : regionOf(L))
    if (!L.contains(Block) && any_of(*Block, [&](Instruction &I) {
          Site S = {In, In->Code.Numbers.lookup(&I)};
          return changedBy(S) || S.callee();
        }))
      return false;
  DenseSet<unsigned> Changed;
  for (Site S : Touched.sites())
    if (const Value *Pointer = changedBy(S))
      Changed.insert(Touched.nodeOf(S, Pointer));
  return options::Rerun && all_of(Touched.sites(), [&](Site S) {
           const Value *Source = sourceOf(S.instruction());
           return (!S.callee() || S.callee()->IsClosed) &&
                  (!Source || Changed.contains(Touched.nodeOf(S, Source)) ||
                   !Memory.isOverwritten(S));
         });
}

/// A guess at whether the reverse of the loop would need anything saved.
bool Planner::fillsTape(const Footprint &Touched) const {
  return any_of(Touched.sites(), [&](Site S) {
    const Instruction &I = S.instruction();
    const ScalarRule *Rule = S.role() == Role::Scalar ? findScalarRule(I) : nullptr;
    return (Rule && isExpensive(*Rule) && Activity.isActive(S)) ||
           (isa<LoadInst>(I) && Memory.isOverwritten(S)) || isTrial(I) ||
           (isa<CallBase>(I) && I.mayHaveSideEffects() && !I.use_empty());
  });
}

std::optional<Summation> Planner::plan(const Loop &L) {
  Summation S = {L.getHeader()};
  ScalarEvolution &SE = Analyses.getResult<ScalarEvolutionAnalysis>(In->Code.F);
  std::optional<Footprint> Touched =
      canOutline(L, In->Code.Live) && findSums(L, S) ? footprintOf(L) : std::nullopt;
  if (!Touched)
    return std::nullopt;

  bool IsDeep = !L.isInnermost() || any_of(Touched->sites(), [&](Site Inner) {
    return Inner.In != In && Activity.isActive(Inner);
  });
  bool Independent = carriesOnlySums(L, S.Sums, SE) && isIndependent(*Touched, S.Scratches);
  S.SideBySide =
      options::Batch && isAlone() && Tree.config().Width == 1 && Independent && !L.isInnermost();
  S.Reorderable = RoundingIsFree;
  if (Tree.config().M == Mode::Forward)
    return S.SideBySide ? std::optional(S) : std::nullopt;
  if ((IsDeep || fillsTape(*Touched)) && canBeEarly(L, S, *Touched)) {
    S.When = Timing::Early;
    return S;
  }

  bool IsTotalNeeded = In->Id != 0 || Tree.config().NeedsResult ||
                       !all_of(exitOf(L)->phis(), [&](const PHINode &Total) {
                         return isOnlyReturned(Total, [&](const Value *V) { return isVaried(V); });
                       });
  // A flat loop's tape is small beside the work that it saves, so only a long one is run again.
  constexpr uint64_t MostTaped = 1 << 21;
  unsigned Bound = SE.getSmallConstantMaxTripCount(&L);
  if (!IsDeep && isAlone() && L.isOutermost() && fillsTape(*Touched) &&
      (!Bound || Bound > MostTaped))
    S.MostTaped = MostTaped;
  if (!(IsDeep || S.MostTaped) || !Independent || (IsTotalNeeded && !fillsTape(*Touched)) ||
      !canBeRerun(L, *Touched))
    return std::nullopt;
  S.When = Timing::Rerun;
  return S;
}

void Planner::findSummations(ArrayRef<Loop *> Loops) {
  for (Loop *L : Loops) {
    std::optional<Summation> S = SummationsLeft > 0 ? plan(*L) : std::nullopt;
    if (S) {
      Plans[In->Id].Summations.push_back(*S);
      SummationsLeft--;
    }
    if (!S || S->When != Timing::Rerun)
      findSummations(L->getSubLoops());
  }
}

/// Whether the reverse sweep will ask for the value.
static bool isFactor(const Use &U, function_ref<bool(const Value *)> IsActive) {
  const auto &I = *cast<Instruction>(U.getUser());
  return isProduct(I) && U.getOperandNo() < 2 && IsActive(&I) &&
         IsActive(I.getOperand(1 - U.getOperandNo()));
}

/// Whether a loop around this one may run in batches, whose lanes make the vectors.
bool Planner::isInBatch(const Loop &L) const {
  auto Own = Plans.find(In->Id);
  auto IsAround = [&](const Summation &S) {
    return S.SideBySide && Analyses.getResult<LoopAnalysis>(In->Code.F)[S.Header]->contains(&L);
  };
  return Own != Plans.end() && any_of(Own->second.Summations, IsAround);
}

/// The outermost loop around which the load gains from a copy of what it reads, or null.
const Loop *Planner::findLoopToCopyAround(LoadInst &Load, const Loop &L) {
  ScalarEvolution &SE = Analyses.getResult<ScalarEvolutionAnalysis>(In->Code.F);
  const DominatorTree &Dominators = Analyses.getResult<DominatorTreeAnalysis>(In->Code.F);
  auto Widest = [&](const Loop *Outer, auto CanCopy) {
    const Loop *Around = nullptr;
    for (; Outer && CanCopy(Load, L, *Outer, SE, Dominators); Outer = Outer->getParentLoop()) {
      std::optional<Footprint> Touched = footprintOf(*Outer);
      if (!Touched || Touched->mayChange(Load.getPointerOperand()))
        break;
      Around = Outer;
    }
    return Around;
  };
  auto IsActive = [&](const Value *V) { return isActive(V); };
  bool FillsTape = Tree.config().M == Mode::Reverse &&
                   any_of(Load.uses(), [&](const Use &U) { return isFactor(U, IsActive); }) &&
                   Memory.isOverwritten({In, In->Code.Numbers.lookup(&Load)});
  bool IsBusy = any_of(make_pointer_range(*L.getHeader()), IsActive);
  if (const Loop *Around = FillsTape || (IsBusy && isStridedRowOfPairs(Load, L, SE, Dominators))
                               ? Widest(L.getParentLoop(), canCopyRow)
                               : nullptr)
    return Around;
  return IsBusy && !isInBatch(L) ? Widest(L.getParentLoop()->getParentLoop(), canCopyColumns)
                                 : nullptr;
}

void Planner::findRows(const Loop &L) {
  for (BasicBlock *Block : L.blocks())
    for (Instruction &I : *Block)
      if (auto *Load = dyn_cast<LoadInst>(&I);
          Load && RowsLeft > 0 && Load->getType()->isFloatingPointTy())
        if (const Loop *Around = findLoopToCopyAround(*Load, L)) {
          Plans[In->Id].Rows.push_back({Load, Around->getHeader()});
          RowsLeft--;
        }
}

std::map<unsigned, Restructuring> Planner::run() {
  constexpr int64_t LeastSites = 100000, VisitsOfEach = 8;
  SitesLeft = LeastSites + VisitsOfEach * static_cast<int64_t>(Tree.sites().size());
  for (const Instance &Each : Tree.instances()) {
    In = &Each;
    if (In->UnderRule || In->InTeam || marks::Catchable.isOn(In->Code.F) ||
        all_of(In->Code.Loops, [](Span Extent) { return Extent.Last == 0; }))
      continue;
    const LoopInfo &Loops = Analyses.getResult<LoopAnalysis>(In->Code.F);
    findSummations(Loops.getTopLevelLoops());
    for (const Loop *L : Loops.getLoopsInPreorder())
      if (options::CopyRows && isAlone() && L->isInnermost() && !L->isOutermost())
        findRows(*L);
  }
  return std::move(Plans);
}

std::map<unsigned, Restructuring> planRestructuring(const ActivityAnalysis &Activity,
                                                    FunctionAnalysisManager &Analyses) {
  return Planner(Activity, Analyses).run();
}

} // namespace kinase
