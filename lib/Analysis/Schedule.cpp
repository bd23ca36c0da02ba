#include "Analysis/Schedule.h"

#include "Analysis/Layouts.h"
#include "Analysis/Seeds.h"
#include "Support/Marks.h"
#include "Support/Options.h"

using namespace llvm;

namespace kinase {

static constexpr Span Everywhere = {0, std::numeric_limits<uint64_t>::max()};

/// Whether reverse mode has to undo something in shadow memory for this write or release.
static bool disturbsShadows(const ActivityAnalysis &Activity, Site S) {
  if (destinationOf(S.instruction()))
    return any_of(layoutOfWrite(Activity, S).Runs, [](const Run &R) { return R.K != Run::Plain; });
  const Value *Block = changedBy(S);
  return Block && Activity.carrierOf(*S.In, Block).hasPointer();
}

SmallVector<const Value *, 2> findOrderedPointers(const ActivityAnalysis &Activity,
                                                  const Overwrites &Memory, Site S) {
  const Instruction &I = S.instruction();
  auto IsShadowed = [&](const Value *V) { return Activity.carrierOf(*S.In, V).hasPointer(); };
  SmallVector<const Value *, 2> Pointers;
  if (disturbsShadows(Activity, S))
    Pointers.push_back(changedBy(S));
  if (createsBlock(S) && IsShadowed(&I))
    Pointers.push_back(&I);
  if (const Value *Source = sourceOf(I); Source && (isa<CallBase>(I) || Activity.isActive(S)) &&
                                         IsShadowed(Source) && Memory.isOverwritten(S))
    Pointers.push_back(Source);
  return Pointers;
}

bool keepsItsTurn(Site S) {
  return S.role() == Role::Ruled || S.role() == Role::Together || S.instruction().isAtomic() ||
         S.In->InTeam || (S.library() && S.library()->K == LibraryFunction::ReleaseCounted);
}

bool inspectsShadows(const ActivityAnalysis &Activity, Site S) {
  Carrier C = Activity.carrierOf(*S.In, &S.instruction());
  return (C.hasFloat() && C.hasPointer()) ||
         (destinationOf(S.instruction()) &&
          any_of(layoutOfWrite(Activity, S).Runs, [](const Run &R) {
            return R.Shared || R.K == Run::Either || R.K == Run::Unknown;
          }));
}

Span Schedule::reachOf(Site S) const {
  const Instruction &I = S.instruction();
  if (!S.In->Code.Live.contains(I.getParent()))
    return {};
  if (keepsItsTurn(S))
    return Everywhere;
  Span Reach;
  for (const Value *Pointer : findOrderedPointers(Activity, Memory, S)) {
    Address A = Types.of(*S.In, Pointer).Target;
    Reach.include(Memory.isLocal(A) ? Extents[A.Node] : Everywhere);
  }
  return Reach;
}

void Schedule::findReaches() {
  for (Site S : Tree.sites()) {
    const Instruction &I = S.instruction();
    for (const Value *Pointer :
         {sourceOf(I), changedBy(S), createsBlock(S) ? &I : (Value *)nullptr})
      if (Address A = Pointer ? Types.of(*S.In, Pointer).Target : Address())
        Extents[A.Node].include({S.position(), S.position()});
  }
  for (Site S : Tree.sites())
    Reaches[S.In->Id].include(reachOf(S));
  SmallVector<const Instance *> Worklist(make_pointer_range(Tree.instances()));
  while (!Worklist.empty()) {
    const Instance &Callee = *Worklist.pop_back_val();
    // Memory of a function that several calls share may pass from one run to another.
    if (Callee.Callers.size() > (Callee.Id != 0) && Reaches[Callee.Id].Last != 0)
      Reaches[Callee.Id] = Everywhere;
    for (Site Call : Callee.Callers)
      if (Call.In->Code.Live.contains(Call.instruction().getParent()) &&
          Reaches[Call.In->Id].include(Reaches[Callee.Id]))
        Worklist.push_back(Call.In);
  }
}

std::optional<SmallVector<SeedPath, 1>> Schedule::findSeeds(Site S) const {
  Instruction &Call = S.instruction();
  const Instance &Callee = *S.callee();
  Span Reach = Reaches[Callee.Id];
  bool IsIteration = S.iteration().When == Timing::Early;

  if (!IsIteration &&
      (marks::Segment.isOn(Callee.Code.F) || Reach.First < Callee.Positions.front() ||
       Reach.Last >= Callee.Positions.back() || Memory.mayThrowFrom(S) ||
       marks::Catchable.isOn(Callee.Code.F)))
    return std::nullopt;

  SmallVector<SeedPath, 1> Paths;
  for (Value *Result : receivedLeaves(&Call)) {
    Carrier C = Result ? Activity.carrierOf(*S.In, Result) : Carrier();
    if (!IsIteration && C.hasPointer())
      return std::nullopt;
    std::optional<SeedPath> Path = SeedPath();
    if (C.hasFloat())
      Path =
          C.FloatTy == Result->getType()
              ? SeedFinder(Activity, Memory, *S.In, Analyses).find(*cast<Instruction>(Result), Call)
              : std::nullopt;
    if (!Path)
      return std::nullopt;
    Paths.push_back(*Path);
  }
  if (!IsIteration && all_of(Paths, [](const SeedPath &P) { return P == SeedPath(); }))
    return std::nullopt;
  return Paths;
}

Timing Schedule::timingOf(Site Call) const {
  if (Call.iteration().When == Timing::Rerun)
    return Timing::Rerun;
  return Whole[Call.In->Id] && EarlyCalls.contains(Call.position()) ? Timing::Early : Timing::Taped;
}

Schedule::Schedule(const ActivityAnalysis &Activity, const Overwrites &Memory,
                   FunctionAnalysisManager &Analyses)
    : ActivityClient(Activity), Memory(Memory), Analyses(Analyses), Extents(Graph.nodeCount()),
      Reaches(Tree.instances().size()), Whole(Reaches.size()) {
  if (!Tree.config().isReversedAtOnce())
    return;
  findReaches();
  bool MayBeEarly =
      options::Early && none_of(Tree.sites(), [&](Site S) { return inspectsShadows(Activity, S); });

  // From the root down, as if each recursive call were early. Those that are not undo that.
  Whole.front() = MayBeEarly && !marks::Catchable.isOn(Tree.root().Code.F);
  for (Site S : Tree.sites()) {
    if (S.role() != Role::Body || !S.In->Code.Live.contains(S.instruction().getParent()))
      continue;
    if (Whole[S.In->Id] && S.iteration().When != Timing::Rerun)
      if (auto Paths = findSeeds(S))
        EarlyCalls[S.position()] = std::move(*Paths);
    if (S.callee()->Positions.front() == S.position() + 1)
      Whole[S.callee()->Id] = MayBeEarly && timingOf(S) != Timing::Taped;
  }
  for (bool Changed = true; std::exchange(Changed, false);)
    for (const Instance &In : Tree.instances())
      if (Whole[In.Id] &&
          any_of(In.Callers, [&](Site S) { return timingOf(S) == Timing::Taped; })) {
        Whole[In.Id] = false;
        Changed = true;
      }
  FitsPlans = all_of(Tree.sites(),
                     [&](Site S) { return !S.iteration() || timingOf(S) == S.iteration().When; });
}

void Schedule::describe(Site Call, ValueFacts &Facts) const {
  if (Call.role() != Role::Body || !Tree.config().isReversedAtOnce())
    return;
  Facts.When = timingOf(Call);
  if (Facts.When == Timing::Early)
    Facts.Seeds = EarlyCalls.lookup(Call.position());
  // An arena starts on the stack, of which a deep recursion has none to spare.
  Facts.OwnArena =
      Facts.When == Timing::Rerun || (Facts.When == Timing::Early && Call.callee()->IsClosed &&
                                      (Call.iteration() || Call.callee()->Repeated.Last != 0));
}

} // namespace kinase
