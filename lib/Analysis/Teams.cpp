#include "Analysis/Teams.h"

#include "Canonicalize/AtomicLocks.h"
#include "Core/Intrinsics.h"
#include "Core/Threads.h"
#include "Rules/OpenMPRoutines.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/ValueTracking.h"

using namespace llvm;

namespace kinase {

static auto sitesOf(const Instance &In) {
  return map_range(seq<unsigned>(In.Code.Instructions.size()),
                   [&In](unsigned Index) { return Site{&In, Index}; });
}

/// The instance and those that it calls, in a fixed order, less what is under a rule.
static SmallVector<const Instance *> instancesFrom(const Instance &Top, bool ThroughForks) {
  SmallSetVector<const Instance *, 8> Reached;
  Reached.insert(&Top);
  for (size_t Next = 0; Next < Reached.size(); Next++)
    for (Site S : sitesOf(*Reached[Next]))
      if (S.role() == Role::Body && (ThroughForks || !isFork(S.instruction())))
        Reached.insert(S.callee());
  return SmallVector<const Instance *>(Reached.getArrayRef());
}

Teams::Teams(const ActivityAnalysis &Activity)
    : Activity(Activity), Types(Activity.types()), Tree(Types.tree()),
      Depths(Tree.instances().size()), Alone(Depths.size()), Shared(Types.graph().nodeCount()) {
  for (const Instance *In : instancesFrom(Tree.root(), /*ThroughForks=*/false))
    Alone.set(In->Id);
  for (Site S : Tree.sites())
    if (S.role() == Role::Body && !S.In->UnderRule && isFork(S.instruction()))
      Regions.push_back({S, instancesFrom(*S.callee(), /*ThroughForks=*/true)});
  for (const Region &R : Regions) {
    bool Recurs = is_contained(R.Instances, R.Fork.In);
    for (const Instance *In : R.Instances)
      Depths[In->Id] += Recurs ? 2 : 1;
  }
  if (!Regions.empty())
    findShared();
}

void Teams::findShared() {
  const MemoryGraph &Graph = Types.graph();
  SmallVector<unsigned> Worklist;
  auto Share = [&](unsigned Node) {
    if (Node == NoId || Shared[Node = Graph.resolve({Node}).Node])
      return;
    Shared.set(Node);
    Worklist.push_back(Node);
  };
  for (const Region &R : Regions)
    for (const Value *Argument : cast<CallBase>(R.Fork.instruction()).args())
      Share(Types.of(*R.Fork.In, Argument).Target.Node);
  for (const auto &Global : Types.globals())
    Share(Global.second.Node);
  for (unsigned Node : seq(Graph.nodeCount()))
    if (Graph.node({Node}).Flags & (Escaped | Borrowed))
      Share(Node);
  while (!Worklist.empty())
    Graph.forEachPointee(Worklist.pop_back_val(), Share);
}

/// Whether the pointer may lead to a shadow that other threads reach.
bool Teams::isShared(Site S, const Value *Pointer) const {
  return Pointer && Activity.carrierOf(*S.In, Pointer).hasPointer() &&
         Shared[Types.of(*S.In, Pointer).Target.Node];
}

bool Teams::isRuleOnSharedMemory(Site S) const {
  if (S.role() != Role::Ruled || !Activity.needsRule(S))
    return false;
  return any_of(suppliedLeaves(cast<CallBase>(S.instruction())), [&](const Value *V) {
    bool LeadsOn = false;
    if (Activity.carrierOf(*S.In, V).hasPointer())
      Types.graph().forEachPointee(Types.of(*S.In, V).Target.Node,
                                   [&](unsigned) { LeadsOn = true; });
    return LeadsOn || isShared(S, V);
  });
}

/// Whether the reverse of the instruction adds to shared shadows in a way that can't be atomic.
bool Teams::needsTurns(Site S) const {
  const Instruction &I = S.instruction();
  // The rules for BLAS and MPI add atomically in a team.
  if (S.role() == Role::Ruled)
    return isRuleOnSharedMemory(S) && !S.effects();
  if (!isShared(S, sourceOf(I)))
    return false;
  if (isa<LoadInst>(I))
    return Activity.isActive(S) && (Types.of(*S.In, &I).Holds & (only(X87) | only(Quad)));
  const Node &Source = Types.graph().node(Types.of(*S.In, sourceOf(I)).Target);
  return !Source.table(X87).Cells.empty() || !Source.table(Quad).Cells.empty();
}

/// Whether the threads of another team may run any of its code at the same time.
bool Teams::isNested(const Region &R) const {
  return any_of(R.Instances, [&](const Instance *In) { return Depths[In->Id] > 1; });
}

/// Calls to libomp pass data on in ways that the analyses don't follow, so the whole function
/// counts.
bool Teams::handlesActiveData(Site S) const {
  return Activity.isActive(S) || any_of(S.In->Code.Instructions, [&](const Instruction *I) {
           return any_of(I->operands(), [&](const Value *V) {
             return Activity.isVaried(Activity.vertexOf(*S.In, V)) ||
                    Activity.carrierOf(*S.In, V).hasPointer();
           });
         });
}

/// Whether the instruction moves active floats atomically, as themselves or as the bits that an
/// exchange replaces. The normal form has put those under a lock whose types it could tell.
bool Teams::movesFloatsAtomically(Site S) const {
  const Instruction &I = S.instruction();
  if (isa<LoadInst, StoreInst>(I))
    return I.isAtomic() &&
           Activity.carrierOf(*S.In, isa<LoadInst>(I) ? &I : I.getOperand(0)).hasFloat();
  Address Place = isa<AtomicCmpXchgInst>(I) ? Types.of(*S.In, I.getOperand(0)).Target : Address();
  bool IsActive = false;
  for (Facet F : FloatFacets)
    Types.graph().forEachCell(Place, 1, F, [&](const Cell &C, int64_t, uint64_t Period) {
      IsActive |= Activity.isActive(Activity.vertexOf(C)) &&
                  !Types.declared().at(Place).rulesOut(F, Period);
    });
  return IsActive;
}

static StringRef constructAt(Site S) {
  return S.role() == Role::Unknown ? unsupportedConstruct(calledSymbol(S.instruction())) : "";
}

std::optional<Obstacle> Teams::findObstacle(Site S) const {
  const Instruction &I = S.instruction();
  auto Refuse = [&](const Twine &Cause, const Twine &Cure) {
    return Obstacle{Tree.problem(S, Cause, Cure), Obstacle::Certain};
  };
  if (StringRef Construct = constructAt(S); !Construct.empty() && handlesActiveData(S)) {
    Obstacle Found =
        Refuse("OpenMP's '" + Construct + "' is not supported in a function with active data",
               "use 'parallel' with 'for' or 'sections', or register a rule for the function");
    // One construct makes many calls.
    Found.Indirect = any_of(
        seq(S.Index), [&](unsigned Earlier) { return !constructAt({S.In, Earlier}).empty(); });
    return Found;
  }
  if (!Depths[S.In->Id])
    return std::nullopt;
  for (const Value *Operand : I.operands()) {
    const auto *Global = dyn_cast<GlobalVariable>(Operand);
    if (!Global || !Global->isThreadLocal() || !Activity.carrierOf(*S.In, Global).hasPointer())
      continue;
    if (Global->getName().starts_with("kinase.thrown"))
      return Refuse("an exception carries active data in a parallel region",
                    "leave the data in a variable, and throw something else");
    return Refuse("the thread-local variable " + inQuotes(*Global) +
                      " holds active data in a parallel region",
                  "declare the variable inside the region, or list it in a 'private' clause");
  }
  if (!isLocked(I) && movesFloatsAtomically(S))
    return Refuse("an atomic access moves active data between threads as an integer",
                  "assign it from or to a floating-point variable, or use a lock");
  if (Tree.question().M == Mode::Reverse && Depths[S.In->Id] > 1 && needsTurns(S))
    return Refuse("the threads of nested parallel regions can't share this gradient",
                  "make the inner region serial, or work on a private copy");
  return std::nullopt;
}

/// Code that is out of sight may take a lock or wait at a barrier.
static bool mayWaitUnseen(Site S) {
  if (S.role() != Role::Unknown && S.role() != Role::Inactive)
    return false;
  const auto &Call = cast<CallBase>(S.instruction());
  // Lowerings mark single calls as inactive, which are arithmetic.
  const Function *Callee = Call.getCalledFunction();
  bool IsLowered = S.role() == Role::Inactive && Callee && !isMarkedInactive(*Callee);
  return !IsLowered && !Call.onlyReadsMemory() && !Call.hasFnAttr(Attribute::NoSync) &&
         !Call.hasFnAttr(Attribute::WillReturn);
}

static Sync orderingAt(Site S) {
  Sync Orders = mayWaitUnseen(S) ? Sync::Both : synchronizationOf(S.instruction());
  // What throws draws no ticket on its way out.
  const auto *Call = dyn_cast<CallBase>(&S.instruction());
  return Orders == Sync::Both && Call && isCaught(*Call, S.In->Code.Live) ? Sync::Release : Orders;
}

void Teams::describe(const Region &R, FactsOfInstance FactsOf) const {
  constexpr unsigned MostSites = 256;
  FunctionFacts &Team = FactsOf(*R.Fork.callee());
  SmallVector<std::pair<FunctionFacts *, const Instruction *>> Accesses;
  bool SeesAll = !isNested(R);
  for (const Instance *In : R.Instances) {
    FunctionFacts &Facts = FactsOf(*In);
    for (Site S : sitesOf(*In)) {
      const Instruction &I = S.instruction();
      if (Sync Orders = orderingAt(S); Orders != Sync::None) {
        Facts.Values[&I].Team.Orders = Orders;
        Facts.HasFloats = true;
      }
      const ValueFacts &About = Facts[&I];
      bool Moves = About.Carried.hasFloat() || !About.Written.Runs.empty() || isAtomicSum(I);
      bool Reads = Moves && isShared(S, sourceOf(I)), Turns = needsTurns(S);
      Team.TakesTurns |= Turns;
      SeesAll &= Turns || !isRuleOnSharedMemory(S);
      if (Reads && !Turns)
        Facts.Values[&I].Contended = true;
      if (Reads || (Moves && isShared(S, destinationOf(I))))
        Accesses.emplace_back(&Facts, &I);
    }
  }
  // A team can tell which addresses are whose only if it sees all accesses in its forward sweep.
  // A copy has a second site for its destination.
  if (!SeesAll || Accesses.size() > MostSites)
    return;
  for (auto [Facts, I] : Accesses) {
    Facts->Values[I].Team.Site = Team.Sites + 1;
    Team.Sites += isa<MemTransferInst>(I) ? 2 : 1;
  }
}

void Teams::describe(FactsOfInstance FactsOf) const {
  for (const Region &R : Regions)
    FactsOf(*R.Fork.In).Values[&R.Fork.instruction()].Team.Forks = true;
  if (Tree.question().M == Mode::Forward || !FactsOf(Tree.root()).HasFloats)
    return;
  // A team that has no reverse sweep of its own may still order the threads of the one around it.
  for (const Region &R : Regions)
    if (FactsOf(*R.Fork.callee()).HasFloats || isNested(R))
      describe(R, FactsOf);
  for (Site S : Tree.sites())
    if (const OpenMPRoutine *Known = S.role() == Role::Library && Alone[S.In->Id]
                                         ? findOpenMPRoutine(calledSymbol(S.instruction()))
                                         : nullptr;
        Known && Known->IsCollective) {
      FactsOf(*S.In).HasFloats = true;
      FactsOf(*S.In).Values[&S.instruction()].Team.Orphaned = runTimeMessage(
          Tree.problem(S, "the threads of a parallel region share the work of one gradient",
                       "make the request outside the region, for a function that contains it"));
    }
}

} // namespace kinase
