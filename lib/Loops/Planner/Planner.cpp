#include "Loops/Planner/Planner.h"

#include "Analysis/Seeds.h"
#include "Core/Intrinsics.h"
#include "Loops/Jam.h"
#include "Loops/Planner/Arrays.h"
#include "Loops/Planner/Checkpoints.h"
#include "Loops/Planner/Vectors.h"
#include "Loops/Versioner.h"
#include "Rules/IROperations.h"
#include "Support/Compat.h"
#include "Support/Marks.h"
#include "Support/Options.h"

using namespace llvm;

namespace kinase {

static constexpr WhyNot TooMany = "the request has too many such loops",
                        ManyAtOnce = "the request is made by many threads, or in vector mode";

namespace {

class Planner {
public:
  Planner(Analyzed &Program, FunctionAnalysisManager &Analyses)
      : Activity(Program.activity()), Tree(Activity.types().tree()), Q(Tree.config()),
        Analyses(Analyses), Memory(Program.overwrites()), Order(Program.schedule()),
        Nodes(Activity.types()), RoundingIsFree(isRoundingFree(Activity, Memory)) {}

  LoopPlans run();

private:
  bool isActive(const Value *V) const { return Activity.isActive(Activity.vertexOf(*In, V)); }
  Site siteOf(const Instruction &I) const { return {In, In->Code.Numbers.lookup(&I)}; }
  /// The threads of a GPU have neither vectors nor a heap to spare.
  bool isAlone() const { return Q.Threads == Concurrency::Serial; }
  std::optional<Footprint> footprintOf(const Loop &L);
  bool isNeeded(Site S) const;
  bool fillsTape(const Footprint &Touched) const;
  bool isTotalNeeded(const LoopSummary &Summary) const;

  WhyNot againstOutlining(const LoopSummary &Summary) const;
  WhyNot againstIndependence(const LoopSummary &Summary, const Footprint &Touched,
                             SmallVectorImpl<Scratch> &Outside) const;
  WhyNot againstEarly(const LoopSummary &Summary, const Footprint &Touched) const;
  WhyNot againstRerun(const Loop &L, const Footprint &Touched) const;
  WhyNot againstBatches(const Loop &L, const LoopPlan &Plan) const;

  void planTiming(const LoopSummary &Summary, const Footprint &Touched, WhyNot Dependence,
                  LoopPlan &Plan) const;
  void planRows(const Loop &L, const Lanes *Batch, LoopPlan &Plan);
  void planJam(const Loop &L, LoopPlan &Plan);
  void planViews(const Loop &L, SmallVector<Site> Wanted);
  void planNest(const Loop &L, WhyNot FromOuter, const Lanes *Batch);

  const ActivityAnalysis &Activity;
  const CallTree &Tree;
  const Config &Q;
  FunctionAnalysisManager &Analyses;
  const Overwrites &Memory;
  const Schedule &Order;
  NodeUses Nodes;
  bool RoundingIsFree;
  const Instance *In = nullptr;
  std::deque<LoopPlan> Plans;
  DenseMap<const Loop *, LoopPlan *> PlanOf;
  /// The loads of the current nest that would go to the tape.
  SmallVector<Site> Taped;
  /// These bound the growth of the code, and the sites that are looked at.
  int OutlinesLeft = 24, RowsLeft = 24, VersionsLeft = 48, JamsLeft = 24;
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

/// A guess at whether a partial needs the value, or one that is computed from it in passing.
bool Planner::isNeeded(Site S) const {
  constexpr size_t MostFollowed = 16;
  auto IsActive = [&](const Value *V) { return Activity.isActive(Activity.vertexOf(*S.In, V)); };
  Worklist<const Value *> Results(&S.instruction());
  for (const Value *V : Results)
    for (const Use &U : V->uses()) {
      const auto &I = *cast<Instruction>(U.getUser());
      bool Passes = isa<FPExtInst, FPTruncInst, UnaryOperator, SelectInst>(I) ||
                    is_contained({Instruction::FAdd, Instruction::FSub}, I.getOpcode());
      if (!Passes && !findScalarRule(I))
        continue;
      bool IsScaled = isProduct(I)
                          ? U.getOperandNo() == 2 || !IsActive(I.getOperand(1 - U.getOperandNo()))
                          : I.getOpcode() == Instruction::FDiv && U.getOperandNo() == 0 &&
                                !IsActive(I.getOperand(1));
      if (!Passes && !IsScaled && IsActive(&I))
        return true;
      if (Results.size() < MostFollowed)
        Results.insert(&I);
    }
  return false;
}

/// A guess at whether the reverse of the loop would need anything saved.
bool Planner::fillsTape(const Footprint &Touched) const {
  return any_of(Touched.sites(), [&](Site S) {
    const Instruction &I = S.instruction();
    const ScalarRule *Rule = S.role() == Role::Scalar ? findScalarRule(I) : nullptr;
    return (Rule && isExpensive(*Rule) && Activity.isActive(S)) ||
           (isa<PHINode>(I) && I.getType()->isFloatingPointTy() && I.getNumOperands() > 1 &&
            isNeeded(S)) ||
           (isa<LoadInst>(I) && Memory.isOverwritten(S)) || isTrial(I) ||
           (isa<CallBase>(I) && I.mayHaveSideEffects() && !I.use_empty());
  });
}

/// A guess at whether the loop has to run in the forward sweep: not if its totals only go,
/// linearly, into a result that nobody wants.
bool Planner::isTotalNeeded(const LoopSummary &Summary) const {
  auto IsVaried = [&](const Value *V) { return Activity.isVaried(Activity.vertexOf(*In, V)); };
  auto IsLinear = [&](const Instruction &I) {
    if (isProduct(I) || I.getOpcode() == Instruction::FDiv)
      return !IsVaried(I.getOperand(1)) || (isProduct(I) && !IsVaried(I.getOperand(0)));
    return isa<PHINode, ReturnInst, InsertValueInst, FPExtInst, FPTruncInst, UnaryOperator>(I) ||
           is_contained({Instruction::FAdd, Instruction::FSub}, I.getOpcode());
  };
  if (In->Id != 0 || Q.NeedsResult)
    return true;
  constexpr size_t MostFollowed = 64;
  Worklist<const Value *> Dependent;
  insertAll(Dependent, make_pointer_range(Summary.Exit->phis()));
  for (const Value *V : Dependent) {
    if (!IsLinear(*cast<Instruction>(V)) || Dependent.size() > MostFollowed)
      return true;
    insertAll(Dependent, V->users());
  }
  return false;
}

WhyNot Planner::againstOutlining(const LoopSummary &Summary) const {
  auto IsActive = [&](const Value *V) { return isActive(V); };
  auto MayLeave = [&](PHINode &Result) {
    Value *Last = Result.getIncomingValue(0);
    return Activity.carrierOf(*In, &Result) == Carrier() || Summary.isTotal(Result) ||
           (Last->getType()->isPointerTy() &&
            Summary.SE.hasComputableLoopEvolution(Summary.SE.getSCEV(Last), &Summary.L));
  };
  if (any_of(Summary.Recurrences, IsActive))
    return "it carries an active value that is no reduction";
  if (!canOutline(Summary, In->Code.Live))
    return "it can be left before its end, or allocates on the stack";
  if (!all_of(Summary.Exit->phis(), MayLeave))
    return "an active value other than a total is used after it";
  return OutlinesLeft > 0 && SitesLeft >= 0 ? nullptr : TooMany;
}

WhyNot Planner::againstIndependence(const LoopSummary &Summary, const Footprint &Touched,
                                    SmallVectorImpl<Scratch> &Outside) const {
  if (!Summary.isCounted())
    return "its trip count is not known when it starts";
  if (!Summary.carriesOnlyReductions([](const Value *) { return true; }))
    return "it carries a value that is no reduction";
  SmallSetVector<unsigned, 4> Changed;
  for (Site S : Touched.sites()) {
    const Instruction &I = S.instruction();
    bool ReadsUnseen = isa<CallBase>(I) && I.mayReadFromMemory() && !changedBy(S) &&
                       !createsBlock(S) && !is_contained({Role::Body, Role::Harmless}, S.role());
    if (Memory.isObservable(S) || ReadsUnseen || keepsItsTurn(S))
      return "it has side effects";
    if (const Value *Pointer = createsBlock(S) ? &I : changedBy(S))
      Changed.insert(Touched.nodeOf(S, Pointer));
  }
  return all_of(Changed, [&](unsigned Node) { return Touched.isScratch(Node, Outside, Analyses); })
             ? nullptr
             : "it writes memory that is no scratch";
}

WhyNot Planner::againstEarly(const LoopSummary &Summary, const Footprint &Touched) const {
  if (!Order.isWhole(*In))
    return "the adjoint of its function's result is not known when that is called";
  if (Memory.mayThrowFrom(siteOf(*Summary.entry())))
    return "an exception may call the reverse sweep off";
  SeedFinder Seeds(Activity, Memory, *In, Analyses);
  for (PHINode *Sum : make_first_range(Summary.Reductions)) {
    auto Totals = make_filter_range(Summary.Exit->phis(), [&](PHINode &Result) {
      return Result.getIncomingValue(0) == Summary.nextOf(Sum);
    });
    if (isActive(Sum) &&
        !(hasSingleElement(Totals) && Seeds.find(*Totals.begin(), *Summary.entry())))
      return "the adjoint of its total is not known before it has run";
  }

  SmallSetVector<unsigned, 4> Private;
  for (Site S : Touched.sites()) {
    if (keepsItsTurn(S))
      return "it has a rule or an atomic operation, whose reverse has to keep its turn";
    for (const Value *Pointer : findOrderedPointers(Activity, Memory, S))
      Private.insert(Touched.nodeOf(S, Pointer));
  }
  SmallVector<Scratch> Outside;
  if (!all_of(Private, [&](unsigned Node) { return Touched.isScratch(Node, Outside, Analyses); }) ||
      any_of(Summary.L.getHeader()->phis(), [&](PHINode &Phi) {
        return Private.contains(Activity.types().of(*In, &Phi).Target.Node);
      }))
    return "it uses active memory that is overwritten, and is no scratch";
  return nullptr;
}

/// For independent iterations, which change only their scratch.
WhyNot Planner::againstRerun(const Loop &L, const Footprint &Touched) const {
  // The first run is the primal's own code, which must not free what has moved to the arena.
  for (BasicBlock *Block : regionOf(L))
    if (!L.contains(Block) &&
        any_of(*Block, [&](Instruction &I) { return changedBy(siteOf(I)) || siteOf(I).callee(); }))
      return "it cleans up when it throws";
  DenseSet<unsigned> Changed;
  for (Site S : Touched.sites())
    if (const Value *Pointer = changedBy(S))
      Changed.insert(Touched.nodeOf(S, Pointer));
  for (Site S : Touched.sites()) {
    const Value *Source = sourceOf(S.instruction());
    if (S.callee() && !S.callee()->IsClosed)
      return "it calls a recursive function";
    if (Source && !Changed.contains(Touched.nodeOf(S, Source)) && Memory.isOverwritten(S))
      return "what it reads is overwritten later";
  }
  return nullptr;
}

WhyNot Planner::againstBatches(const Loop &L, const LoopPlan &Plan) const {
  if (L.isInnermost())
    return "it has no inner loop, so it is left to LLVM's vectoriser";
  if (!isAlone() || Q.Width > 1)
    return ManyAtOnce;
  if (Q.M == Mode::Reverse && Plan.When == Timing::Taped)
    return "it is taped";
  return unlessOn(options::Batch);
}

/// The first of the objections that there is.
template <class... Rest> static WhyNot firstOf(WhyNot First, Rest... Others) {
  ((First = First ? First : Others), ...);
  return First;
}

void Planner::planTiming(const LoopSummary &Summary, const Footprint &Touched, WhyNot Dependence,
                         LoopPlan &Plan) const {
  const Loop &L = Summary.L;
  bool FillsTape = fillsTape(Touched);
  bool IsDeep = !L.isInnermost() || any_of(Touched.sites(), [&](Site Inner) {
    return Inner.In != In && Activity.isActive(Inner);
  });
  WhyNot NoGain = "it needs next to no tape";
  if (!Plan.rulesOut(Choice::Early,
                     firstOf(unlessOn(options::Early),
                             IsDeep || FillsTape ? againstEarly(Summary, Touched) : NoGain))) {
    Plan.When = Timing::Early;
    return Plan.choose(Choice::Early, "each iteration of this reduction is reversed as soon as it "
                                      "has run, so the tape does not grow with their number");
  }

  // A flat loop's tape is small beside the work that it saves, so only a long one is run again.
  constexpr uint64_t MostTaped = 1 << 21;
  unsigned Bound = Summary.SE.getSmallConstantMaxTripCount(&L);
  bool MayBeLong = isAlone() && L.isOutermost() && (!Bound || Bound > MostTaped);
  if (FillsTape)
    NoGain = IsDeep || MayBeLong ? nullptr : "its tape costs less than a second run";
  else if (IsDeep && !isTotalNeeded(Summary))
    NoGain = nullptr;
  if (Plan.rulesOut(Choice::Rerun, firstOf(unlessOn(options::Rerun), NoGain, Dependence,
                                           againstRerun(L, Touched))))
    return;
  Plan.When = Timing::Rerun;
  Plan.MostTaped = IsDeep ? 0 : MostTaped;
  if (IsDeep)
    Plan.choose(Choice::Rerun, "each iteration of this reduction is run again and reversed at "
                               "once, so the tape does not grow with their number");
  else
    Plan.choose(Choice::Rerun, "over " + Twine(MostTaped) +
                                   " iterations of this reduction are run again instead, so the "
                                   "tape grows no further");
}

void Planner::planRows(const Loop &L, const Lanes *Batch, LoopPlan &Plan) {
  auto IsActive = [&](const Value *V) { return isActive(V); };
  auto MayChange = [&](const Loop &Outer, const LoadInst &Load) {
    std::optional<Footprint> Touched = footprintOf(Outer);
    return !Touched || !Touched->changesOf(siteOf(Load)).empty();
  };
  bool MayCopy = options::CopyRows && isAlone() && L.isInnermost() && !L.isOutermost();
  bool IsBusy = any_of(make_pointer_range(*L.getHeader()), IsActive);
  const LoopInfo &Loops = Analyses.getResult<LoopAnalysis>(In->Code.F);
  for (BasicBlock *Block : L.blocks())
    for (Instruction &I : *Block) {
      auto *Load = dyn_cast<LoadInst>(&I);
      if (!Load || Loops[Block] != &L || !Load->getType()->isFloatingPointTy())
        continue;
      bool IsSaved = Q.M == Mode::Reverse && Memory.isOverwritten(siteOf(I)) && isNeeded(siteOf(I));
      if (MayCopy && (IsSaved || IsBusy) && RowsLeft > 0 &&
          planCopy(*Load, IsSaved, Batch, MayChange, Plan, Analyses))
        RowsLeft--;
      else if (Batch)
        planPacking(*Load, *Batch, Plan, Analyses);
      else if (IsSaved)
        Taped.push_back(siteOf(I));
    }
}

void Planner::planJam(const Loop &L, LoopPlan &Plan) {
  WhyNot Why = firstOf(unlessOn(options::Batch),
                       isAlone() && (Q.Width == 1 || Q.M == Mode::Forward) ? nullptr : ManyAtOnce,
                       JamsLeft > 0 ? nullptr : TooMany);
  if (std::optional<Footprint> Touched =
          Why || !canCopy(L, LongestJammed) ? std::nullopt : footprintOf(L))
    for (Site S : Touched->sites())
      if (S.In == In && isa<LoadInst>(S.instruction()) && Touched->changesOf(S).empty())
        Plan.Unwritten.push_back(&S.instruction());
  if (Plan.rulesOut(Choice::Jam,
                    Why ? Why
                        : againstJam({L, Analyses.getResult<ScalarEvolutionAnalysis>(In->Code.F)},
                                     Plan.Unwritten, Analyses)))
    return;
  JamsLeft--;
  Plan.IsJammed = true;
  Plan.choose(Choice::Jam, Twine(JammedIterations) + " of its iterations share each inner loop");
}

/// `FromOuter` is what a loop around this one rules out, and `Batch` says that one runs in batches.
void Planner::planNest(const Loop &L, WhyNot FromOuter, const Lanes *Batch) {
  LoopPlan &Plan = Plans.emplace_back(L, In->Id);
  auto IsActiveSum = [&](PHINode &Phi) { return isActive(&Phi) && !findReduction(Phi, L).empty(); };
  std::optional<LoopSummary> Summary;
  std::optional<Lanes> OwnBatch;
  WhyNot Why =
      none_of(L.getHeader()->phis(), IsActiveSum) ? "it has no active reduction" : FromOuter;
  if (!Why)
    Why = againstOutlining(
        Summary.emplace(L, Analyses.getResult<ScalarEvolutionAnalysis>(In->Code.F)));
  if (Why) {
    for (Choice What : {Choice::Early, Choice::Rerun, Choice::Batch})
      if (Q.M == Mode::Reverse || What == Choice::Batch)
        Plan.rulesOut(What, Why);
  } else {
    append_range(Plan.Reductions, make_first_range(Summary->Reductions));
    Footprint Touched = *footprintOf(L);
    WhyNot Dependence = againstIndependence(*Summary, Touched, Plan.Scratches);
    if (Q.M == Mode::Reverse)
      planTiming(*Summary, Touched, Dependence, Plan);
    if (!Plan.rulesOut(Choice::Batch, firstOf(Dependence, againstBatches(L, Plan))))
      planBatches(OwnBatch.emplace(*Summary, Plan.Scratches), RoundingIsFree, Plan, Analyses);
    OutlinesLeft -= Plan.isOutlined();
  }
  planRows(L, Batch, Plan);
  PlanOf[&L] = &Plan;
  if (const LoopPlan *Outer = PlanOf.lookup(L.getParentLoop()))
    Plan.IsInOutlined = Outer->IsInOutlined || Outer->isOutlined();
  if (!Batch && !L.isInnermost() &&
      all_of(L, [](const Loop *Inner) { return Inner->isInnermost(); }))
    planJam(L, Plan);

  if (Plan.BatchSize || Plan.When == Timing::Rerun)
    FromOuter = Plan.BatchSize ? "a loop around it runs in batches" : "a loop around it is rerun";
  for (const Loop *Inner : L.getSubLoops())
    planNest(*Inner, FromOuter, Plan.BatchSize ? &*OwnBatch : Batch);
}

void Planner::planViews(const Loop &L, SmallVector<Site> Wanted) {
  auto IsOutlined = [&](Site S) {
    const LoopPlan &Own =
        *PlanOf[Analyses.getResult<LoopAnalysis>(In->Code.F)[S.instruction().getParent()]];
    return Own.isOutlined() || Own.IsInOutlined;
  };
  erase_if(Wanted, [&](Site S) { return !L.contains(&S.instruction()) || IsOutlined(S); });
  LoopPlan &Plan = *PlanOf[&L];
  if (Wanted.empty() ||
      Plan.rulesOut(Choice::Save,
                    firstOf(unlessOn(options::CopyRows),
                            isAlone() ? nullptr : "the request is made by many threads",
                            VersionsLeft > 0 && SitesLeft >= 0 ? nullptr : TooMany)))
    return;
  planArrays(L, *footprintOf(L), Memory, Wanted, Plan, Analyses);
  VersionsLeft -= !Plan.Arrays.empty();
  for (const Loop *Inner : L.getSubLoops())
    planViews(*Inner, Wanted);
}

LoopPlans Planner::run() {
  constexpr int64_t LeastSites = 100000, VisitsOfEach = 8;
  SitesLeft = LeastSites + VisitsOfEach * static_cast<int64_t>(Tree.sites().size());
  for (const Instance &Each : Tree.instances()) {
    In = &Each;
    if (In->UnderRule || !In->Code.HasLoops)
      continue;
    const LoopInfo &Loops = Analyses.getResult<LoopAnalysis>(In->Code.F);
    if (!In->InTeam && !marks::Catchable.isOn(In->Code.F))
      for (const Loop *L : Loops) {
        planNest(*L, nullptr, nullptr);
        planViews(*L, std::exchange(Taped, {}));
      }
    else
      for (const Loop *L : Loops.getLoopsInPreorder())
        for (Choice What : {Choice::Early, Choice::Rerun, Choice::Batch})
          Plans.emplace_back(*L, In->Id)
              .rulesOut(What, In->InTeam ? "other threads run at the same time"
                                         : "a caller may catch its exceptions");
  }
  LoopPlans All(std::move_iterator(Plans.begin()), std::move_iterator(Plans.end()));
  if (Q.Budget != BudgetKind::None)
    planCheckpoints(Activity, Memory, Nodes, All, Analyses,
                    [&](const Footprint &Touched) { return fillsTape(Touched); });
  return All;
}

LoopPlans planLoops(Analyzed &Program, FunctionAnalysisManager &Analyses) {
  auto HasLoops = [](const Instance &In) { return In.Code.HasLoops; };
  return any_of(Program.activity().types().tree().instances(), HasLoops)
             ? Planner(Program, Analyses).run()
             : LoopPlans();
}

} // namespace kinase
