#include "Analysis/ProgramFacts.h"

#include "Analysis/CountedBlocks.h"
#include "Analysis/DeviceCalls.h"
#include "Analysis/InterleavedBlocks.h"
#include "Analysis/Layouts.h"
#include "Analysis/Obstacles.h"
#include "Analysis/OtherNames.h"
#include "Analysis/Replacements.h"
#include "Analysis/Replays.h"
#include "Analysis/Teams.h"
#include "Core/Intrinsics.h"
#include "NormalForm/IndirectCalls.h"
#include "NormalForm/PrivateCopy.h"
#include "Rules/IROperations.h"
#include "Support/Calls.h"
#include "Support/EnzymeFlags.h"
#include "Support/Marks.h"
#include "Support/Options.h"

#include "llvm/IR/DebugInfoMetadata.h"

#include <set>

using namespace llvm;

namespace kinase {

namespace {
class FactCollector : ActivityClient {
public:
  FactCollector(Analyzed &Program, const Opacity &Opaque)
      : ActivityClient(Program.activity()), Opaque(Opaque), Memory(Program.overwrites()),
        Order(Program.schedule()), Lost(Activity), Threads(Activity),
        States(Tree.instances().size()) {}
  ProgramFacts run();

private:
  struct State {
    FunctionFacts *Facts = nullptr;
    /// Whether its derivative does anything that the primal does not.
    bool Differs = false;
  };

  SmallVector<Carrier, 4> carriersOf(const Instance &In, ArrayRef<Value *> Leaves,
                                     size_t Count) const;
  void describeOperands(Site Call, FunctionFacts &Facts) const;
  const FunctionFacts &factsOfRule(Site Call);
  void describeAllocation(Site S, ValueFacts &Facts) const;
  void describeLoad(Site S, ValueFacts &Facts) const;
  void describeAccess(Site S, ValueFacts &Facts, SmallVectorImpl<unsigned> &Regions) const;
  void describeObstacle(Site S, ValueFacts &Facts);
  void describe(const Instance &In);

  void inheritFromCallees();
  void linkCallees();
  void report(Problem P);

  const Opacity &Opaque;
  const Overwrites &Memory;
  const Schedule &Order;
  LostDerivatives Lost;
  Teams Threads;
  std::optional<DeviceCalls> Device;
  Replacements Outputs{Activity};
  OtherNames Aliases{Activity};
  InterleavedBlocks Interleaved{Activity};
  std::vector<State> States;
  std::set<std::tuple<std::string, const void *, unsigned>> Reported;
  std::vector<Problem> Consequences;
  bool RoundingIsFree = false;
  ProgramFacts Result;
};
} // namespace

static size_t leafCount(ArrayRef<Type *> Types) {
  size_t Count = 0;
  for (Type *Ty : Types)
    Count += leavesOf(Ty).size();
  return Count;
}

SmallVector<Carrier, 4> FactCollector::carriersOf(const Instance &In, ArrayRef<Value *> Leaves,
                                                  size_t Count) const {
  SmallVector<Carrier, 4> Carriers(Count);
  for (auto [C, V] : zip(Carriers, Leaves))
    C = Activity.carrierOf(In, V);
  return Carriers;
}

/// `UnknownSize` if nothing shows a float from the address on.
static uint64_t bytesBeforeFloats(const TypeAnalysis &Types, Address A) {
  const DeclaredTypes &Declared = Types.declared();
  if (Declared.integersAt(A).IsArray)
    A.Stride = 0;
  uint64_t First = Declared.at(A).Says & AnyFloat ? 0 : UnknownSize;
  for (const PlacedCell &C : Types.graph().cellsAt(A, UnknownSize, AnyFloat)) {
    int64_t At = std::max<int64_t>(C.Distance, 0);
    for (Verdict V = Declared.at(A.plus(At)); V.rulesOut(C) && uint64_t(At) < V.Extent;)
      V = Declared.at(A.plus(At += C.Period));
    First = std::min<uint64_t>(First, At);
  }
  return First;
}

/// Leaves a shadow only to the arguments through which a call accesses active floats.
void FactCollector::describeOperands(Site S, FunctionFacts &Facts) const {
  ArrayRef<Type *> Parameters = Facts.Call->getFunctionType()->params();
  for (Carrier &C : Facts.Parameters)
    C.Pointer = Activity::Constant;
  Facts.Operands.resize(Facts.Call->arg_size());
  for (const TypeAnalysis::Access &A : Types.accessesOf(S)) {
    if (Activity.isActive(A))
      Facts.Parameters[leafCount(Parameters.take_front(A.Argument))].Pointer =
          Activity.activityOf(A.Pointer);
    bool MayBeNull = A.Does.Writes && (A.Pointer.Origins & FromUnneeded);
    Facts.Operands[A.Argument] = {Tree.config().M == Mode::Reverse && Memory.isOverwritten(S, A),
                                  MayBeNull, MayBeNull && Memory.isUnneeded(A.Pointer)};
    if (!A.Does.Element && A.Pointer.Target)
      Facts.Operands[A.Argument].BeforeFloats = bytesBeforeFloats(Types, A.Pointer.Target);
  }
}

const FunctionFacts &FactCollector::factsOfRule(Site S) {
  auto &Call = cast<CallBase>(S.instruction());
  FunctionFacts &Facts = Result.Facts.emplace_back();
  Facts.F = Call.getCalledFunction();
  Facts.Rule = Tree.registry().ruleFor(originalSymbol(*Facts.F), Tree.config().M);
  Facts.Parameters =
      carriersOf(*S.In, suppliedLeaves(Call), leafCount(Call.getFunctionType()->params()));
  Facts.Results = carriersOf(*S.In, receivedLeaves(&Call), leafCount(Call.getType()));
  Facts.Call = &Call;
  Facts.Registered = &Tree.registry();
  if (S.effects())
    describeOperands(S, Facts);
  if (S.device())
    (Device ? *Device : Device.emplace(Activity, Lost)).describe(S, Facts);
  Facts.HasFloats = true;
  Facts.Catchable = isCaught(Call, S.In->Code.Live);
  return Facts;
}

void FactCollector::describeAllocation(Site S, ValueFacts &Facts) const {
  const Instruction &I = S.instruction();
  const LibraryFunction *Known = S.library();
  bool IsReverse = Tree.config().M == Mode::Reverse;
  if (Known && Known->isCounted())
    return describeCounting(Activity, S, Facts);
  if (!isa<AllocaInst>(I) &&
      (!Known || !(Known->allocates() || Known->K == LibraryFunction::Release ||
                   Known->K == LibraryFunction::BlockSize ||
                   (Known->K == LibraryFunction::Note && !IsReverse))))
    return;
  Facts.Place = Memory.placementOf(S);
  Facts.Deferred = IsReverse && Known && Known->K == LibraryFunction::Release &&
                   Facts.Place != Placement::None &&
                   (Graph.node(Types.of(*S.In, changedBy(S)).Target).Flags & Ruled);
}

/// What a load through a view needs saved is the view.
void FactCollector::describeLoad(Site S, ValueFacts &Facts) const {
  if (!Memory.isOverwritten(S))
    return;
  const Value *View = viewOf(sourceOf(S.instruction()));
  Facts.Overwritten = !View;
  if (!View)
    return;
  Span Runs = Site{S.In, S.In->Code.Numbers.lookup(View)}.span();
  if (Runs.First != Runs.Last || Memory.isOverwrittenAfterNest(S))
    States[S.In->Id].Facts->Values[View].Overwritten = true;
}

/// Two threads that each read a place and then store to it would race.
static bool isUpdate(const StoreInst &Store) {
  for (const Instruction *I = Store.getPrevNode(); I && !isConvergent(*I); I = I->getPrevNode())
    if (isa<LoadInst>(I) && I->getOperand(0) == Store.getPointerOperand())
      return true;
  return false;
}

void FactCollector::describeAccess(Site S, ValueFacts &Facts,
                                   SmallVectorImpl<unsigned> &Regions) const {
  constexpr size_t MostRegions = 12;
  const Instruction &I = S.instruction();
  if (isa<StoreInst, MemIntrinsic>(I)) {
    Facts.Written = layoutOfWrite(Activity, S);
    Facts.Unneeded = Memory.isUnneeded(S);
    Facts.Late = Memory.isLate(S);
    Facts.HidesSeed = Tree.config().isReversedAtOnce() && Facts.Written.Visible &&
                      any_of(Facts.Written.Runs, [](const Run &R) { return R.Shared; }) &&
                      Memory.isPointerBeforeFloat(S);
  }
  if (isa<LoadInst>(I) && Tree.config().M == Mode::Reverse)
    describeLoad(S, Facts);
  if (sourceOf(I))
    Facts.Contended = isAtomicSum(I) || Memory.isContended(S);
  if (isa<StoreInst>(I) && !Facts.Written.Runs.empty())
    Facts.Contended = Memory.isContended(S) && !isUpdate(cast<StoreInst>(I));
  const Value *Pointer = getLoadStorePointerOperand(&I);
  Slot Target = Pointer ? Types.of(*S.In, Pointer) : Slot();
  if (!(Target.Origins & FromShadowed) || !Memory.isPrivate(Target.Target))
    return;
  size_t Index = find(Regions, Target.Target.Node) - Regions.begin();
  if (Index == Regions.size() && Index < MostRegions)
    Regions.push_back(Target.Target.Node);
  Facts.Region = Index < Regions.size() ? Index + 1 : 0;
}

void FactCollector::report(Problem P) {
  const DILocation *Loc = P.At->getDebugLoc();
  const void *Where = Loc ? static_cast<const void *>(Loc->getScope()->getSubprogram()) : P.At;
  if (Reported.emplace(P.Cause, Where, Loc ? Loc->getLine() : 0).second)
    Result.Problems.push_back(std::move(P));
}

void FactCollector::describeObstacle(Site S, ValueFacts &Facts) {
  for (const Opacity::Doubt &D : Opaque.doubtsAt(S))
    Facts.Tests.emplace_back(D.Test).Failure = runTimeMessage(describeDoubt(Tree, D.Step));
  std::optional<Obstacle> Found = Threads.findObstacle(S);
  if (!Found)
    Found = findObstacle(Activity, Lost, Opaque, S, Facts.Written);
  if (S.role() == Role::Ruled && Activity.needsRule(S) &&
      (!Found || Found->When == Obstacle::IfConstant))
    Facts.Callee = &factsOfRule(S);
  if (!Found)
    return;
  const auto *Call = dyn_cast<CallBase>(&S.instruction());
  bool MayNeverRun = S.In->Guessed || (Call && marks::Guess.isOn(*Call));
  if (Found->When == Obstacle::Certain && !MayNeverRun && !flags::RuntimeError) {
    Found->Indirect ? Consequences.push_back(std::move(Found->What))
                    : report(std::move(Found->What));
  } else {
    Facts.Failure = runTimeMessage(Found->What);
    Facts.FailsIfConstant = Found->Destinations;
  }
}

void FactCollector::describe(const Instance &In) {
  Function &F = In.Code.F;
  State &Own = States[In.Id];
  FunctionFacts &Facts = *(Own.Facts = &Result.Facts.emplace_back());
  Facts.F = &F;
  Facts.Parameters = carriersOf(In, In.Code.Parameters, In.Code.Parameters.size());
  Facts.Results = carriersOf(In, In.Code.Results, leafCount(F.getReturnType()));
  Facts.Catchable = marks::Catchable.isOn(F);
  Facts.Reductions = In.Code.Iteration.Reductions;
  Facts.StrongZero = Tree.config().StrongZero;
  Facts.Traces = Tree.config().Traces;
  auto Note = [&](const Value *V, ValueFacts About) {
    About.Carried = Activity.carrierOf(In, V);
    About.Interleaved = Interleaved.of(In, V);
    About.OtherNames = Aliases.of(In, *V);
    Facts.HasFloats |= About.Carried.hasFloat() || About.Callee || About.Written.has(Run::Float) ||
                       About.Written.has(Run::Either) || About.Written.has(Run::Unknown) ||
                       any_of(About.Written.Runs, [](const Run &R) { return R.Shared; });
    Facts.HasFloats |= marks::Barrier.isOn(*V) && Tree.config().M == Mode::Reverse;
    Own.Differs |= Facts.HasFloats || !About.Written.Runs.empty() || About.Unneeded ||
                   About.Place != Placement::None || About.Deferred || !About.Failure.empty() ||
                   !About.Tests.empty();
    if (!(About == ValueFacts()))
      Facts.Values[V] = std::move(About);
  };
  for (const Argument &A : F.args())
    Note(&A, {});
  SmallVector<unsigned> Regions;
  for (auto [Index, I] : enumerate(In.Code.Instructions)) {
    Site S = {&In, static_cast<unsigned>(Index)};
    ValueFacts About;
    describeAllocation(S, About);
    describeAccess(S, About, Regions);
    Outputs.describe(S, About);
    describeObstacle(S, About);
    Order.describe(S, About);
    About.Reorderable = RoundingIsFree && In.Code.Sums.contains(I) && Activity.isActive(S);
    Note(I, std::move(About));
    for (const Value *Operand : I->operands())
      if (isa<GlobalValue, ConstantExpr>(Operand))
        Note(Operand, {});
  }
  Own.Differs |= any_of(Facts.Results, [](const Carrier &C) { return C.hasPointer(); });
}

void FactCollector::inheritFromCallees() {
  SmallVector<const Instance *> Worklist(make_pointer_range(Tree.instances()));
  while (!Worklist.empty()) {
    const Instance &Callee = *Worklist.pop_back_val();
    const State &From = States[Callee.Id];
    for (Site Call : Callee.Callers) {
      State &To = States[Call.In->Id];
      if (Call.role() != Role::Body || !From.Facts || !To.Facts ||
          (To.Differs >= From.Differs && To.Facts->HasFloats >= From.Facts->HasFloats))
        continue;
      To.Differs |= From.Differs;
      To.Facts->HasFloats |= From.Facts->HasFloats;
      Worklist.push_back(Call.In);
    }
  }
}

/// Points each call at its callee's facts, from the leaves up, and merges those that are equal.
void FactCollector::linkCallees() {
  DenseMap<const Function *, SmallVector<FunctionFacts *, 2>> Distinct;
  for (const Instance &In : reverse(Tree.instances())) {
    State &Own = States[In.Id];
    if (!Own.Differs)
      continue;
    for (auto [Index, Callee] : In.Callees)
      if (In.Code.Roles[Index] == Role::Body && States[Callee->Id].Differs)
        Own.Facts->Values[In.Code.Instructions[Index]].Callee = States[Callee->Id].Facts;
    auto &Known = Distinct[&In.Code.F];
    auto *Same = find_if(Known, [&](const FunctionFacts *Other) { return *Other == *Own.Facts; });
    if (Same != Known.end() && In.Id != 0 && In.Callers.size() == 1) {
      *std::exchange(Own.Facts, *Same) = FunctionFacts();
      continue;
    }
    Known.push_back(Own.Facts);
    if (Tree.config().M == Mode::Reverse && Own.Facts->HasFloats)
      if (std::optional<Problem> P = findIrreversibleFlow(Tree, In))
        report(std::move(*P));
  }
}

static bool isSegment(const Instance &In) { return marks::Segment.isOn(In.Code.F); }

bool isRoundingFree(const ActivityAnalysis &Activity, const Overwrites &Memory) {
  const CallTree &Tree = Activity.types().tree();
  // A replay is other code than the first run, and has to take the same branches even at a near
  // tie.
  bool IsReplayed = any_of(Tree.instances(), isSegment);
  return options::ReorderSums && !Tree.config().NeedsResult && none_of(Tree.sites(), [&](Site S) {
           const Instruction &I = S.instruction();
           const ScalarRule *Rule =
               S.role() == Role::Scalar && isa<CallBase>(I) ? findScalarRule(I) : nullptr;
           bool IsExact = (isa<FCmpInst>(I) && (IsReplayed || cast<FCmpInst>(I).isEquality())) ||
                          isa<FPToSIInst, FPToUIInst>(I) ||
                          (Rule && !dependsOn(*Rule, 0) && !isGraft(I));
           auto IsVaried = [&](const Value *V) {
             return Activity.isVaried(Activity.vertexOf(*S.In, V));
           };
           return S.In->Code.Live.contains(I.getParent()) &&
                  (Memory.isObservable(S) || (IsExact && any_of(I.operands(), IsVaried)));
         });
}

ProgramFacts FactCollector::run() {
  RoundingIsFree = isRoundingFree(Activity, Memory);
  Result.FitsPlans = Order.fitsPlans();
  for (const Instance &In : Tree.instances())
    if (!In.UnderRule)
      describe(In);
  States.front().Facts->HandsOver = Outputs.canHandOver();
  if (Result.Problems.empty() && !Consequences.empty())
    report(Consequences.front());
  inheritFromCallees();
  auto FactsOf = [&](const Instance &In) -> FunctionFacts & { return *States[In.Id].Facts; };
  Threads.describe(FactsOf);
  if (any_of(Tree.instances(), isSegment))
    Result.Unreplayable = Replays(Activity, Memory).describe(FactsOf);
  auto IsHooked = [](const auto &Entry) { return !(Entry.second.Replay == ReplayFacts()); };
  for (State &Own : States)
    Own.Differs |= Own.Facts && (Own.Facts->HasFloats || any_of(Own.Facts->Values, IsHooked));
  inheritFromCallees();
  linkCallees();
  Result.Root = States.front().Facts;
  for (auto [Global, A] : Types.globals())
    if (Activity.isShadowed(A) && Global->getValueType()->isSized() &&
        !Tree.registry().InactiveGlobals.contains(Global))
      Result.Globals.push_back(Global);
  return std::move(Result);
}

Analyzed::Analyzed(const CallTree &Tree, FunctionAnalysisManager &Analyses) : Analyses(Analyses) {
  do {
    Types.emplace(Tree, Puns);
    Activity.emplace(*Types);
    Opaque.emplace(*Activity);
  } while (Opaque->findPuns(Puns));
}

const Overwrites &Analyzed::overwrites() { return Memory ? *Memory : Memory.emplace(*Activity); }

const Schedule &Analyzed::schedule() {
  return Order ? *Order : Order.emplace(*Activity, overwrites(), Analyses);
}

ProgramFacts Analyzed::collectFacts() { return FactCollector(*this, *Opaque).run(); }

} // namespace kinase
