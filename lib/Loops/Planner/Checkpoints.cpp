#include "Loops/Planner/Checkpoints.h"

#include "Analysis/Replays.h"
#include "Loops/Outliner.h"
#include "Rules/IROperations.h"
#include "Support/Marks.h"
#include "Support/Options.h"
#include "Support/Worklist.h"

#include "llvm/IR/PatternMatch.h"

#include <map>

using namespace llvm;

namespace kinase {

/// A loop whose steps take a few bytes each is taped as it is for so many.
static constexpr unsigned FewFlatSteps = 4096;
static constexpr unsigned FewTrips = 64;

namespace {
/// What the steps of a loop hand on to each other.
enum class Carries : uint8_t { Nothing, Scalars, Arrays };

class CheckpointPlanner : ActivityClient {
public:
  CheckpointPlanner(const ActivityAnalysis &Activity, const Overwrites &Memory,
                    const NodeUses &Nodes, LoopPlans &Plans, FunctionAnalysisManager &Analyses,
                    function_ref<bool(const Footprint &)> FillsTape);
  void run();

private:
  ScalarEvolution &evolutionOf(const Instance &Of) const {
    return Analyses.getResult<ScalarEvolutionAnalysis>(Of.Code.F);
  }
  bool advances(const Value *V, const Loop &L) const;
  Carries carriedBy(Site Write, const Loop &L) const;
  bool writesOnlyTemporaries(const Loop &L, const Footprint &Touched) const;
  Carries carriedBy(const LoopSummary &Summary, const Footprint &Touched) const;
  bool isTimeLoop(const LoopSummary &Summary, const Footprint &Touched, LoopPlan &Plan) const;
  WhyNot againstSegment(const Loop &L) const;
  void withdrawEarly(const Loop &L, const Footprint &Touched);
  bool isUnread(const PHINode &Sum) const;
  void decide(const Loop &L, const Footprint &Touched, LoopPlan &Plan);
  void plan(const Loop &L, unsigned Around);

  const Overwrites &Memory;
  const NodeUses &Nodes;
  FunctionAnalysisManager &Analyses;
  function_ref<bool(const Footprint &)> FillsTape;
  std::map<std::pair<unsigned, const BasicBlock *>, LoopPlan *> PlanOf;
  std::optional<Replays> Replayable;
  const Instance *In = nullptr;
  /// By instance, how many checkpointed loops it is in.
  std::vector<unsigned> Depths;
  unsigned Depth = 0;
  /// These bound the growth of the code, and the sites that are looked at.
  int SegmentsLeft = 8;
  int64_t SitesLeft;
};
} // namespace

CheckpointPlanner::CheckpointPlanner(const ActivityAnalysis &Activity, const Overwrites &Memory,
                                     const NodeUses &Nodes, LoopPlans &Plans,
                                     FunctionAnalysisManager &Analyses,
                                     function_ref<bool(const Footprint &)> FillsTape)
    : ActivityClient(Activity), Memory(Memory), Nodes(Nodes), Analyses(Analyses),
      FillsTape(FillsTape), Depths(Tree.instances().size()),
      SitesLeft(100000 + 16 * static_cast<int64_t>(Tree.sites().size())) {
  for (LoopPlan &Plan : Plans)
    PlanOf[{Plan.InstanceId, Plan.Header}] = &Plan;
}

bool CheckpointPlanner::advances(const Value *V, const Loop &L) const {
  return V && V->getType()->isPointerTy() &&
         SCEVExprContains(evolutionOf(*In).getSCEV(const_cast<Value *>(V)),
                          [&](const SCEV *Part) { return recurrenceOf(Part, L); });
}

/// What a write adds to the state, going by whether each step writes the same elements.
Carries CheckpointPlanner::carriedBy(Site Write, const Loop &L) const {
  Instruction &I = Write.instruction();
  ScalarEvolution &SE = evolutionOf(*Write.In);
  auto *Pointer = const_cast<Value *>(destinationOf(I));
  const SCEV *Offset = SE.removePointerBase(SE.getSCEV(Pointer));
  bool IsOwn = Write.In == In;
  if (IsOwn && SCEVExprContains(Offset, [&](const SCEV *Part) {
        return recurrenceOf(Part, L) || (isa<SCEVUnknown>(Part) && !SE.isLoopInvariant(Part, &L) &&
                                         !isa<SCEVAddRecExpr>(Offset));
      }))
    return Carries::Nothing;
  if (isa<MemIntrinsic>(I))
    return lengthOf(cast<MemIntrinsic>(I)) > 8 * FewTrips ? Carries::Arrays : Carries::Scalars;
  const Loop *Sweep = Analyses.getResult<LoopAnalysis>(Write.In->Code.F)[I.getParent()];
  if (Sweep && Sweep != &L && !SE.isLoopInvariant(SE.getSCEV(Pointer), Sweep))
    return SE.getSmallConstantMaxTripCount(Sweep) - 1 < FewTrips ? Carries::Scalars
                                                                 : Carries::Arrays;
  return IsOwn || isa<SCEVConstant>(Offset) ? Carries::Scalars : Carries::Nothing;
}

/// The load to which a store only adds, if any.
static const Value *addendOf(const Instruction &I) {
  const auto *Sum = isa<StoreInst>(I) ? dyn_cast<Instruction>(I.getOperand(0)) : nullptr;
  if (!Sum ||
      !(isProduct(*Sum) ? isa<CallInst>(Sum)
                        : is_contained({Instruction::FAdd, Instruction::FSub}, Sum->getOpcode())))
    return nullptr;
  const auto *Found = find_if(Sum->operands(), [&](const Value *V) {
    return isa<LoadInst>(V) && V->hasOneUse() && getLoadStorePointerOperand(V) == I.getOperand(1);
  });
  return Found == Sum->op_end() ? nullptr : Found->get();
}

/// Whether each step fills an array with active data before it reads any memory that it writes.
/// That may be no more than a boundary, so this is only asked of a loop in a checkpointed one.
bool CheckpointPlanner::writesOnlyTemporaries(const Loop &L, const Footprint &Touched) const {
  DenseMap<unsigned, uint64_t> FirstFilled;
  for (Site S : Touched.sites())
    if (Address To = Types.destinationAt(S).Target; To && Activity.isShadowed(To)) {
      const Instruction &I = S.instruction();
      bool Fills = isa<StoreInst>(I) && Activity.isVaried(*S.In, I.getOperand(0)) &&
                   carriedBy(S, L) == Carries::Arrays;
      uint64_t &First = FirstFilled.try_emplace(To.Node, UINT64_MAX).first->second;
      First = Fills ? std::min(First, S.position()) : First;
    }
  return all_of(Touched.sites(), [&](Site S) {
    Address From = Types.sourceAt(S).Target;
    return !From || FirstFilled.lookup(From.Node) <= S.position();
  });
}

Carries CheckpointPlanner::carriedBy(const LoopSummary &Summary, const Footprint &Touched) const {
  DenseSet<const Value *> Addends;
  BitVector Read(Graph.nodeCount());
  Carries Most = Carries::Nothing;
  for (PHINode *Phi : Summary.Recurrences) {
    Carrier C = Activity.carrierOf(*In, Phi);
    Most = std::max(Most, C.hasPointer() && !Summary.L.isInnermost() ? Carries::Arrays
                          : C.hasFloat() || C.hasPointer()           ? Carries::Scalars
                                                                     : Carries::Nothing);
  }
  for (Site S : Touched.sites())
    Addends.insert(addendOf(S.instruction()));
  for (Site S : Touched.sites()) {
    if (Address A = Types.sourceAt(S).Target; A && !Addends.contains(&S.instruction()))
      Read.set(A.Node);
    if (S.effects() && Activity.needsRule(S))
      Most = Carries::Arrays;
  }
  if (Most == Carries::Nothing && Depth && writesOnlyTemporaries(Summary.L, Touched))
    return Most;
  for (Site S : Touched.sites()) {
    Address To = Types.destinationAt(S).Target;
    if (To && Read[To.Node] && Activity.isShadowed(To))
      Most = std::max(Most, carriedBy(S, Summary.L));
  }
  return Most;
}

/// Inside other loops a time loop has to look the part, as it starts often.
bool CheckpointPlanner::isTimeLoop(const LoopSummary &Summary, const Footprint &Touched,
                                   LoopPlan &Plan) const {
  const Loop &L = Summary.L;
  if (options::CheckpointAll)
    return true;
  bool IsOutermost = L.isOutermost() && In->Repeated.Last == 0, Streams = false;
  bool IsFlat = L.isInnermost();
  for (Site S : Touched.sites()) {
    const Instruction &I = S.instruction();
    IsFlat &= S.In == In && !createsBlock(S) && S.role() != Role::Ruled;
    Streams |=
        S.In == In &&
        (advances(getLoadStorePointerOperand(&I), L) ||
         (S.callee() && any_of(I.operands(), [&](const Value *V) { return advances(V, L); })));
  }
  Carries State = carriedBy(Summary, Touched);
  unsigned MostTrips = Summary.SE.getSmallConstantMaxTripCount(&L) - 1;
  bool IsCounted = Summary.isCounted() && canOutline(Summary, In->Code.Live);
  if (IsCounted && (IsFlat || (!IsOutermost && State == Carries::Scalars)))
    Plan.MostTaped = FewFlatSteps;
  if (MostTrips < (IsFlat || Plan.MostTaped ? FewFlatSteps : IsOutermost ? 1 : FewTrips))
    return false;
  if (IsOutermost)
    return Tree.config().Budget == BudgetKind::Given ||
           (State != Carries::Nothing && !(IsFlat && Streams));
  if (State == Carries::Arrays && !IsFlat)
    return !Depth || !Streams;
  return State != Carries::Nothing && Plan.MostTaped && !Streams;
}

WhyNot CheckpointPlanner::againstSegment(const Loop &L) const {
  constexpr unsigned Deepest = 2;
  if (SegmentsLeft <= 0 || Depth >= Deepest)
    return "the request has too many such loops";
  for (const Loop *Around = &L; Around; Around = Around->getParentLoop()) {
    const LoopPlan &Plan = *PlanOf.at({In->Id, Around->getHeader()});
    if (Plan.BatchSize || Plan.IsJammed || (Around != &L && !Plan.Arrays.empty()))
      return "it is part of a nest that is batched, jammed or saved as a whole";
  }
  for (const Loop *Inner : L.getLoopsInPreorder())
    for (RowCopy Row : PlanOf.at({In->Id, Inner->getHeader()})->Rows)
      if (!L.contains(Row.Header))
        return "it reads a copy that is made outside it";
  for (BasicBlock *Block : L.blocks()) {
    auto Local = find_if(*Block, IsaPred<AllocaInst>);
    if (Local != Block->end() && none_of(make_range(Block->begin(), Local), [](Instruction &I) {
          return PatternMatch::match(&I, PatternMatch::m_Intrinsic<Intrinsic::stacksave>());
        }))
      return "it calls alloca";
  }
  return unlessOn(options::Checkpoint);
}

/// The seeds of the function are not known in a segment.
void CheckpointPlanner::withdrawEarly(const Loop &L, const Footprint &Touched) {
  for (Site S : Touched.sites()) {
    BasicBlock *Block = S.instruction().getParent();
    auto Found =
        &S.instruction() == &Block->front() ? PlanOf.find({S.In->Id, Block}) : PlanOf.end();
    if (S.In != In)
      Depths[S.In->Id] = Depth + 1;
    if (Found == PlanOf.end() || Found->second->When != Timing::Early || Block == L.getHeader())
      continue;
    Found->second->When = Timing::Taped;
    Found->second->BatchSize = 0;
    for (Choice What : {Choice::Early, Choice::Batch})
      Found->second->withdraw(What, "a loop around it may be checkpointed");
  }
}

/// Whether the sum is only added to, scaled by constants, and returned to no one.
bool CheckpointPlanner::isUnread(const PHINode &Sum) const {
  if (!In->Callers.empty() || Tree.config().NeedsResult || !Sum.getType()->isFloatingPointTy())
    return false;
  Worklist<const Value *> Totals(&Sum);
  for (const Value *Total : Totals)
    for (const Use &U : Total->uses()) {
      const auto &I = *cast<Instruction>(U.getUser());
      unsigned Place = U.getOperandNo();
      bool IsScaled = (isProduct(I) && Place < 2) || (I.getOpcode() == Instruction::FDiv && !Place);
      if (IsScaled ? Activity.isVaried(*In, I.getOperand(1 - Place))
                   : !isa<PHINode, ReturnInst>(I) && !isProduct(I) &&
                         !is_contained({Instruction::FAdd, Instruction::FSub}, I.getOpcode()))
        return false;
      Totals.insert(&I);
    }
  return true;
}

void CheckpointPlanner::decide(const Loop &L, const Footprint &Touched, LoopPlan &Plan) {
  std::string Place = placeInUsersCode(*L.getLoopLatch()->getTerminator());
  Plan.Place = StringRef(Place).starts_with("in '") ? Place : "at " + Place;
  if (Plan.rulesOut(Choice::Checkpoint, againstSegment(L)))
    return;
  if (!Replayable)
    Replayable.emplace(Activity, Memory);
  SitesLeft -= static_cast<int64_t>(Tree.sites().size());
  std::vector<Site> Sites = Touched.sites();
  erase_if(Sites, [](Site S) { return S.In->UnderRule; });
  // The call that is left when no guess at an indirect one fits mostly stops the program.
  std::string Why = Replayable->findObstacle(
      Sites, [](Site S) { return S.In->UnderRule || marks::LastArm.isOn(S.instruction()); });
  if (Plan.rulesOut(Choice::Checkpoint, Why.empty() ? nullptr : Why.c_str()))
    return;
  SegmentsLeft--;
  Plan.IsCheckpointed = true;
  for (PHINode &Phi : L.getHeader()->phis())
    if (isUnread(Phi))
      Plan.UnreadSums.push_back(&Phi);
  Plan.choose(Choice::Checkpoint,
              "if its tape grows too large, its steps are replayed from snapshots");
  withdrawEarly(L, Touched);
}

void CheckpointPlanner::plan(const Loop &L, unsigned Around) {
  LoopPlan &Plan = *PlanOf.at({In->Id, L.getHeader()});
  Depth = Around;
  if (SitesLeft < 0 || Plan.BatchSize || !In->Code.Live.contains(L.getHeader()))
    return;
  if (!Plan.isOutlined()) {
    Footprint Touched(Activity, Memory, Nodes, *In, L);
    SitesLeft -= static_cast<int64_t>(Touched.sites().size());
    auto IsActive = [&](Site S) { return Activity.isActive(S); };
    if (any_of(Touched.sites(), IsActive) && FillsTape(Touched) &&
        isTimeLoop({L, evolutionOf(*In)}, Touched, Plan))
      decide(L, Touched, Plan);
  }
  for (const Loop *Inner : L.getSubLoops())
    plan(*Inner, Around + Plan.IsCheckpointed);
}

void CheckpointPlanner::run() {
  for (const Instance &Each : Tree.instances()) {
    In = &Each;
    if (!In->UnderRule && In->Code.HasLoops && !In->InTeam)
      for (const Loop *L : Analyses.getResult<LoopAnalysis>(In->Code.F))
        plan(*L, Depths[In->Id]);
  }
}

void planCheckpoints(const ActivityAnalysis &Activity, const Overwrites &Memory,
                     const NodeUses &Nodes, LoopPlans &Plans, FunctionAnalysisManager &Analyses,
                     function_ref<bool(const Footprint &)> FillsTape) {
  CheckpointPlanner(Activity, Memory, Nodes, Plans, Analyses, FillsTape).run();
}

} // namespace kinase
