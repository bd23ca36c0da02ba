#include "Analysis/Replays.h"

#include "Analysis/Outside.h"
#include "Analysis/Repeatability.h"
#include "Analysis/Schedule.h"
#include "Core/Intrinsics.h"
#include "NormalForm/PrivateCopy.h"
#include "Support/Calls.h"
#include "Support/Marks.h"

using namespace llvm;

namespace kinase {

static bool leadsToReturn(Site S) { return S.In->Code.Live.contains(S.instruction().getParent()); }

/// Unlike `destinationOf`, this covers all atomic updates.
static const Value *writtenBy(const Instruction &I) {
  return isa<AtomicRMWInst, AtomicCmpXchgInst>(I) ? I.getOperand(0) : destinationOf(I);
}

/// The block that a site makes, measures or releases.
static Address blockAt(const TypeAnalysis &Types, Site S) {
  const LibraryFunction *Known = S.library();
  if (createsBlock(S))
    return Types.of(*S.In, &S.instruction()).Target;
  bool TakesBlock =
      Known && (Known->K == LibraryFunction::Release || Known->K == LibraryFunction::BlockSize);
  return TakesBlock ? Types.of(*S.In, S.instruction().getOperand(Known->First)).Target : Address();
}

static const CallRule &ruleAt(const CallTree &Tree, Site S) {
  return *Tree.registry().ruleFor(originalSymbol(*calledFunction(S.instruction())), Mode::Reverse);
}

static CallRule::Replay replayAt(const CallTree &Tree, Site S) {
  return S.effects() ? ruleAt(Tree, S).replayOf(cast<CallBase>(S.instruction()))
                     : CallRule::Replay::Repeated;
}

static std::string objectionAt(Site S, const Twine &Why) {
  return (Why + " (" + placeInUsersCode(S.instruction()) + ")").str();
}

Replays::Replays(const ActivityAnalysis &Activity, const Overwrites &Memory)
    : ActivityClient(Activity), Memory(Memory), State(Graph.nodeCount()), Exposed(State),
      Thrown(State), MayBeFreedUnseen(State), Origins(State.size()) {
  if (Address Caught = Types.caught())
    Thrown.set(Caught.Node);
  for (Site S : Tree.sites()) {
    HasTeams |= S.In->InTeam;
    if (S.library() && S.library()->K == LibraryFunction::AllocateThrown)
      Thrown.set(blockAt(Types, S).Node);
    for (const Value *Operand : S.instruction().operands())
      if (Slot Pointer = Types.of(*S.In, Operand); Pointer.Target)
        Origins[Pointer.Target.Node] |= Pointer.Origins;
  }
  for (unsigned Node : Graph.nodes())
    MayBeFreedUnseen[Node] = Origins[Node] & FromForeign;
  for (bool Makes : {true, false})
    for (Site S : Tree.sites())
      if (Address Block = S.library() && createsBlock(S) == Makes ? blockAt(Types, S) : Address())
        MayBeFreedUnseen[Block.Node] = Makes;
}

/// The search for an obstacle in one loop.
class Replays::Inspection : ActivityClient {
public:
  Inspection(const Replays &All, ArrayRef<Site> Sites);
  std::string run(function_ref<bool(Site)> Stops);

  BitVector Exposed;
  SiteSet Skipped;

private:
  bool isOwn(unsigned Node) const { return All.Origins[Node] == FromLocal; }
  bool expose(Address A, bool MayGetFloats);
  bool exposeOperands(Site S, const LibraryFunction &Known);
  bool exposeOutside(Site S);
  WhyNot inspectMessage(Site S, CallRule::Replay How);
  WhyNot inspectCall(Site S);
  WhyNot inspectAccess(Site S, Slot Pointer) const;
  WhyNot inspectLater(Site S) const;

  const Replays &All;
  ArrayRef<Site> Sites;
  Span Whole;
  /// The nodes of which the loop makes a block, and those that it accesses.
  BitVector Made, Used;
  std::optional<Outside> Shared;
  bool HasMessages = false;
};

Replays::Inspection::Inspection(const Replays &All, ArrayRef<Site> Sites)
    : ActivityClient(All.Activity), Exposed(Graph.nodeCount()), All(All), Sites(Sites),
      Made(Exposed), Used(Exposed) {
  for (Site S : Sites) {
    Whole.include(S.span());
    if (createsBlock(S))
      Made.set(blockAt(Types, S).Node);
    for (const Value *Pointer : {sourceOf(S.instruction()), writtenBy(S.instruction())})
      if (Address A = Types.of(*S.In, Pointer).Target)
        Used.set(A.Node);
  }
  for (unsigned Node : Graph.nodesWith(Borrowed))
    Exposed[Node] = !All.Thrown[Node];
}

/// Memory of the caller's may have other names, under which a replay would read stale floats.
bool Replays::Inspection::expose(Address A, bool MayGetFloats) {
  bool Can = true;
  Graph.walk(A.Node, [&](unsigned Node) {
    if (All.Origins[Node] == FromDetached || Exposed[Node] || All.Thrown[Node])
      return false;
    Can &= !Activity.isShadowed({Node}) && !(MayGetFloats && (All.Origins[Node] & FromForeign));
    Exposed.set(Node);
    return true;
  });
  return Can;
}

/// The program does not look inside a stream or a string, but for a stream's virtual table.
bool Replays::Inspection::exposeOperands(Site S, const LibraryFunction &Known) {
  using LF = LibraryFunction;
  auto &Call = cast<CallBase>(S.instruction());
  StringRef Symbol = calledSymbol(Call);
  bool IsCxx = Symbol.starts_with("_Z");
  bool GivesAlias = !IsCxx && Call.getType()->isPointerTy() && !Call.use_empty();
  return Known.K == LF::Observe || all_of(Call.args(), [&](const Use &U) {
           Address A = Types.of(*S.In, U).Target;
           LF::Use How = Known.useOf(Call, U.getOperandNo());
           bool IsStream = is_contained({LF::Out, LF::In, LF::InOut}, How);
           bool IsObject = IsCxx && !Symbol.contains("_chars") &&
                           is_contained({LF::EditsText, LF::Nothing}, How);
           bool IsRead = is_contained(
               {LF::Path, LF::Variable, LF::ReadsText, LF::ReadsBytes, LF::ReadsAll}, How);
           if (!A || (IsRead && !GivesAlias) || ((IsStream || IsObject) && !Made[A.Node]))
             return true;
           if (IsObject && Activity.isShadowed(A) && Symbol.contains("basic_stringI"))
             return true;
           return expose(A, How == LF::Parses || How == LF::WritesBytes);
         });
}

bool Replays::Inspection::exposeOutside(Site S) {
  auto &Call = cast<CallBase>(S.instruction());
  if (Call.onlyReadsMemory() || Call.onlyAccessesInaccessibleMemory())
    return true;
  if (auto Globals = onlyWrittenGlobals(Call))
    return all_of(*Globals,
                  [&](GlobalVariable *G) { return expose(Types.globals().lookup(G), true); });
  bool Can = all_of(Call.args(), [&](const Use &U) {
    return Call.onlyReadsMemory(U.getOperandNo()) || expose(Types.of(*S.In, U).Target, true);
  });
  if (Call.onlyAccessesArgMemory())
    return Can;
  if (!Shared)
    Shared.emplace(Types);
  BitVector Named = Graph.reachableFrom(Types.globalNodes());
  for (unsigned Node : Used.set_bits()) {
    bool IsKept = Graph.node({Node}).Flags & Escaped;
    if (S.role() == Role::Inactive || Shared->isUnreached()
            ? Named[Node] || (IsKept && !Activity.isShadowed({Node}))
            : Shared->writableFrom(Node) <= Whole.Last)
      Can &= expose({Node}, true);
  }
  return Can && all_of(Shared->knownArguments(), [&](Address A) { return expose(A, true); });
}

WhyNot Replays::Inspection::inspectMessage(Site S, CallRule::Replay How) {
  if (How == CallRule::Replay::Impossible)
    return "it sends packed floats, or has a persistent request or an uneven or non-blocking "
           "collective";
  if (S.In->InTeam)
    return "a parallel region in it calls a function with effects";
  HasMessages |= How == CallRule::Replay::Recorded;
  if (How == CallRule::Replay::Recorded)
    return nullptr;
  Skipped.insert(S.position());
  bool Can =
      !Activity.needsRule(S) && all_of(Types.accessesOf(S), [&](const TypeAnalysis::Access &A) {
        return !A.Does.Writes || !A.Pointer.Target ||
               expose(A.Pointer.Target, A.Does.mayHoldFloats());
      });
  return Can ? nullptr : "a call that can't be repeated may write to its state";
}

WhyNot Replays::Inspection::inspectCall(Site S) {
  auto &Call = cast<CallBase>(S.instruction());
  auto ChangesLater = [&](const Value *V) {
    Slot Pointer = Types.of(*S.In, V);
    return Pointer.Target && !isa<AllocaInst>(V) && !Made[Pointer.Target.Node] &&
           All.Memory.isWrittenFrom(Whole.Last + 1, Pointer);
  };
  if (isTrial(Call) && any_of(Call.args(), ChangesLater))
    return "a shortcut is tried on memory that changes after it";
  if (CallRule::Replay How = replayAt(Tree, S);
      How != CallRule::Replay::Repeated && !S.effects()->Publishes)
    return inspectMessage(S, How);
  if (S.effects() && !S.effects()->Publishes) {
    const CallRule &Rule = ruleAt(Tree, S);
    auto MayBeNull = [](const TypeAnalysis::Access &A) { return A.Pointer.Origins & FromUnneeded; };
    if (S.effects()->Collective || !Rule.knowsExtents(Call) || Rule.changesValuesInReverse() ||
        any_of(Types.accessesOf(S), MayBeNull))
      return "it calls a library function of which Kinase can't tell what it writes";
  }
  Repetition How = repetitionOf(S);
  if (How.Obstacle || !How.IsEffect)
    return How.Obstacle;
  if (S.In->InTeam)
    return "a parallel region in it calls a function with effects";
  Skipped.insert(S.position());
  bool Can = S.library() ? exposeOperands(S, *S.library()) : exposeOutside(S);
  return Can ? nullptr : "a call that can't be repeated may write to its state";
}

WhyNot Replays::Inspection::inspectAccess(Site S, Slot Pointer) const {
  const Instruction &I = S.instruction();
  if (!Pointer.Target)
    return nullptr;
  unsigned Node = Pointer.Target.Node;
  if (isa<AtomicRMWInst, AtomicCmpXchgInst>(I) && (Exposed[Node] || !(S.In->InTeam || isOwn(Node))))
    return "it updates memory that other threads may use";
  if (!Exposed[Node] ||
      (replayAt(Tree, S) != CallRule::Replay::Repeated && !Activity.isShadowed(Pointer.Target)))
    return nullptr;
  bool IsFloat = isa<LoadInst, StoreInst>(I) && getLoadStoreType(&I)->isFPOrFPVectorTy();
  if (Activity.isShadowed(Pointer.Target) || S.In->InTeam || S.effects() || isView(I) ||
      ((Graph.node(Pointer.Target).Flags & Borrowed) && (Pointer.Origins & FromDetached)) ||
      (IsFloat && (All.Origins[Node] & FromForeign)))
    return "it works on memory that a function without a body may change";
  return nullptr;
}

/// Such a call may free a constant block that nothing else does.
WhyNot Replays::Inspection::inspectLater(Site S) const {
  if (WhyNot Why = againstEarlierLoops(S))
    return Why;
  if (HasMessages && is_contained({"MPI_Type_free", "MPI_Comm_free", "MPI_Comm_disconnect"},
                                  calledSymbol(S.instruction())))
    return "a datatype or a communicator is freed";
  const auto *Call = dyn_cast<CallBase>(&S.instruction());
  if (!is_contained({Role::Unknown, Role::Inactive}, S.role()) || Call->onlyReadsMemory() ||
      isa<IntrinsicInst>(Call) || Call->isInlineAsm() || marks::LastArm.isOn(*Call) ||
      onlyWrittenGlobals(*Call))
    return nullptr;
  SmallVector<unsigned> Given(
      map_range(Call->args(), [&](const Value *V) { return Types.of(*S.In, V).Target.Node; }));
  BitVector Reached = Graph.reachableFrom(Given);
  bool MayFree = any_of(Reached.set_bits(), [&](unsigned Node) {
    return Used[Node] && !Exposed[Node] && !Activity.isShadowed({Node}) &&
           All.MayBeFreedUnseen[Node];
  });
  return MayFree ? "a function without a body may free what it reads" : nullptr;
}

std::string Replays::Inspection::run(function_ref<bool(Site)> Stops) {
  bool HasTwins = false;
  const Site *Shifting = nullptr;
  for (const Site &S : Sites) {
    const Instruction &I = S.instruction();
    HasTwins |= marks::TwinRead.isOn(I) || marks::TwinWrite.isOn(I);
    if (createsBlock(S) && (All.Origins[blockAt(Types, S).Node] & FromForeign))
      Shifting = &S;
    if (isa<CallBase>(I) && S.role() != Role::Body && !Stops(S))
      if (WhyNot Why = inspectCall(S))
        return objectionAt(S, Why);
  }
  if (HasTwins && Shifting)
    return objectionAt(*Shifting, "it allocates memory that has to borrow a shadow");
  for (Site S : Sites) {
    const Instruction &I = S.instruction();
    SmallVector<Slot, 4> Pointers(
        map_range(Types.accessesOf(S), [](auto &A) { return A.Pointer; }));
    for (const Value *V : {sourceOf(I), writtenBy(I), isView(I) ? &I : (const Value *)nullptr})
      Pointers.push_back(Types.of(*S.In, V));
    for (Slot Pointer : Pointers)
      if (WhyNot Why = inspectAccess(S, Pointer))
        return objectionAt(S, Why);
  }
  for (Site S : Tree.sites())
    if (WhyNot Why = S.span().Last >= Whole.First && leadsToReturn(S) && !Stops(S) ? inspectLater(S)
                                                                                   : nullptr)
      return objectionAt(S, Why);
  return "";
}

std::string Replays::findObstacle(ArrayRef<Site> Sites, function_ref<bool(Site)> Stops) {
  if (Tree.root().Code.F.hasFnAttribute(Attribute::SanitizeMemory))
    return "MemorySanitizer would object to its snapshots";
  Inspection Search(*this, Sites);
  std::string Why = Search.run(Stops);
  if (Why.empty()) {
    Exposed |= Search.Exposed;
    insertAll(Skipped, Search.Skipped);
  }
  return Why;
}

/// What shows only when the state of all segments is known.
std::string Replays::findLateObstacle(Site Call, ArrayRef<Site> Sites) const {
  bool LeavesByException = any_of(Call.callee()->Code.F, [&](const BasicBlock &Block) {
    return Block.isLandingPad() && Call.callee()->Code.Live.contains(&Block);
  });
  for (Site S : Sites) {
    Address Block = blockAt(Types, S);
    if (S.In->InTeam && S.library() && (isState(Block) || isExposed(Block)))
      return objectionAt(S, "a parallel region in it allocates or frees part of its state");
    if (S.In->InTeam &&
        (isExposed(Types.sourceAt(S).Target) || isExposed(Types.destinationAt(S).Target)))
      return objectionAt(S, "a parallel region in it uses memory that is changed out of sight");
    if (LeavesByException && Block && Thrown[Block.Node] && Activity.isShadowed(Block))
      return objectionAt(S, "it may end with an exception that carries active data");
  }
  for (Site S : Tree.sites())
    if (S.In->InTeam && S.library() && !createsBlock(S) && S.span().Last >= Call.span().First &&
        changedBy(S) && (isState(blockAt(Types, S)) || !Memory.isPrivate(blockAt(Types, S))))
      return objectionAt(S, "a parallel region may free what it reads");
  return "";
}

/// From where on sites may run after a segment's loop has ended. The loop of one block around the
/// call is that loop itself, but any other lets all in it come again.
static uint64_t positionAfter(Site Call) {
  const Instruction &First = Call.instruction().getParent()->front();
  Span Around = Call.span();
  bool IsAlone = Call.In->Repeated.Last == 0 &&
                 Around.First == Call.In->Positions[Call.In->Code.Numbers.lookup(&First)];
  return IsAlone ? Around.Last + 1 : Around.First;
}

/// `After` is the position from which on writes come after the loop.
void Replays::describeStep(Site S, uint64_t After, ReplayFacts &Facts) const {
  const Instruction &I = S.instruction();
  Address From = Types.sourceAt(S).Target, To = Types.of(*S.In, writtenBy(I)).Target;
  bool IsShared = isa<LoadInst>(I) && (I.isVolatile() || I.isAtomic()) && !S.In->InTeam && From &&
                  Origins[From.Node] != FromLocal && !Activity.isShadowed(From);
  if (Skipped.contains(S.position()) || (S.library() && isExposed(blockAt(Types, S))))
    Facts.Does = ReplayFacts::Effect;
  else if (isExposed(To))
    Facts.Does = ReplayFacts::Output;
  else if (isExposed(From) || IsShared)
    Facts.Does = ReplayFacts::Input;
  Facts.LogsWrite = isState(To);
  Facts.LogsRead |= isState(From) && !IsShared && Memory.isWrittenFrom(After, S);
  if (!S.effects() || Facts.Does == ReplayFacts::Effect)
    return;
  Facts.Operands.clear();
  Facts.Outputs.clear();
  if (replayAt(Tree, S) == CallRule::Replay::Recorded) {
    Facts.Does = ReplayFacts::Recorded;
    for (const TypeAnalysis::Access &A : Types.accessesOf(S))
      if (Address Output = A.Pointer.Target; A.Does.Writes)
        Facts.Outputs.emplace_back(A.Argument, isState(Output)     ? ReplayFacts::State
                                               : isExposed(Output) ? ReplayFacts::Exposed
                                                                   : ReplayFacts::Local);
    return;
  }
  Facts.Measured = &ruleAt(Tree, S);
  for (const TypeAnalysis::Access &A : Types.accessesOf(S))
    if (isState(A.Pointer.Target))
      Facts.Operands.emplace_back(A.Argument, A.Does.Writes);
}

void Replays::describeBlock(Site S, ValueFacts &Facts) const {
  Address Block = blockAt(Types, S);
  const LibraryFunction *Known = S.library();
  if (!Block || Thrown[Block.Node] || (Known && (Exposed[Block.Node] || Known->isCounted())))
    return;
  uint8_t Flags = Graph.node(Block).Flags;
  ReplayFacts &Own = Facts.Replay;
  Own.HoldsOnlyFloats = Facts.Place != Placement::None && !InspectsShadows &&
                        !(Flags & (Visible | Ruled)) &&
                        Graph.cellsOf(Block, only(IntegerFacet) | only(PointerFacet)).empty();
  if (!Known) {
    Own.IsState = Own.IsTracked = isState(Block) && !staysOnStack(S, Tree.config());
    return;
  }
  if (S.In->InTeam || Known->isReleasedUnseen() || (!Known->allocates() && Known->First != 0))
    return;
  Own.IsState = isState(Block);
  Own.IsTracked = Own.IsState || Facts.Place != Placement::Arena;
  Own.IsOwned = Known->allocates() && !HasTeams && !(Flags & (Outlives | Escaped));
}

DenseMap<const Function *, std::string> Replays::describe(FactsOfInstance FactsOf) {
  DenseMap<const Function *, std::string> Obstacles;
  SmallVector<std::pair<Site, std::vector<Site>>> Segments;
  SmallVector<unsigned> Roots = Types.globalNodes();
  auto Stops = [&](Site S) {
    if (S.In->UnderRule)
      return true;
    const ValueFacts &About = FactsOf(*S.In)[&S.instruction()];
    return !About.Failure.empty() && About.FailsIfConstant.empty();
  };
  for (Site Call : Tree.sites()) {
    if (Call.role() != Role::Body || Call.In->UnderRule ||
        !marks::Segment.isOn(Call.callee()->Code.F))
      continue;
    const Body &Code = Call.callee()->Code;
    std::vector<Site> Sites;
    for (const Instance *In : instancesFrom(*Call.callee(), leadsToReturn))
      copy_if(sitesOf(*In), std::back_inserter(Sites), leadsToReturn);
    std::string Why = findObstacle(Sites, Stops);
    if (!Why.empty()) {
      Obstacles[&Code.F] = Why;
      continue;
    }
    for (const Value *V : concat<Value *const>(Code.Parameters, Code.Results))
      Roots.push_back(Types.of(*Call.callee(), V).Target.Node);
    Segments.emplace_back(Call, std::move(Sites));
  }
  State = Graph.reachableFrom(Roots);
  erase_if(Segments, [&](const auto &Segment) {
    std::string Why = findLateObstacle(Segment.first, Segment.second);
    return !Why.empty() && Obstacles.try_emplace(&Segment.first.callee()->Code.F, Why).second;
  });
  if (Segments.empty())
    return Obstacles;

  InspectsShadows = any_of(Tree.sites(), [&](Site S) { return inspectsShadows(Activity, S); });
  auto Change = [&](Site S, function_ref<void(ValueFacts &)> Edit) {
    FunctionFacts &Facts = FactsOf(*S.In);
    ValueFacts About = Facts[&S.instruction()];
    Edit(About);
    if (!(About.Replay == ReplayFacts()))
      Facts.Values[&S.instruction()] = std::move(About);
  };
  for (const auto &[Call, Sites] : Segments) {
    uint64_t After = positionAfter(Call);
    Change(Call, [](ValueFacts &About) { About.Replay.Does = ReplayFacts::Checkpoints; });
    for (Site S : Sites)
      Change(S, [&](ValueFacts &About) { describeStep(S, After, About.Replay); });
  }
  for (Site S : Tree.sites())
    if (!S.In->UnderRule && blockAt(Types, S))
      Change(S, [&](ValueFacts &About) { describeBlock(S, About); });
  for (const Instance &In : Tree.instances())
    if (!In.UnderRule)
      FactsOf(In).BesideCheckpoints = true;
  return Obstacles;
}

} // namespace kinase
