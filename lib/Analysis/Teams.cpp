#include "Analysis/Teams.h"

#include "Core/Intrinsics.h"
#include "Rules/OpenMPRoutines.h"
#include "Rules/ThreadRoutines.h"
#include "Support/Marks.h"

#include "llvm/Analysis/ValueTracking.h"

using namespace llvm;

namespace kinase {

Teams::Teams(const ActivityAnalysis &Activity)
    : ActivityClient(Activity), Spawned(Activity), Depths(Tree.instances().size()),
      Alone(Depths.size()), Shared(Graph.nodeCount()) {
  for (const Instance *In :
       instancesFrom(Tree.root(), [](Site Call) { return !isFork(Call.instruction()); }))
    Alone.set(In->Id);
  for (Site S : Tree.sites())
    if (S.role() == Role::Body && !S.In->UnderRule && isFork(S.instruction()))
      Regions.push_back({S, instancesFrom(*S.callee())});
  for (const Region &R : Regions) {
    bool Recurs = is_contained(R.Instances, R.Fork.In);
    for (const Instance *In : R.Instances)
      Depths[In->Id] += Recurs ? 2 : 1;
  }
  if (!Regions.empty() || !Spawned.active().empty())
    findShared();
}

void Teams::findShared() {
  SmallVector<unsigned> Starts = Types.globalNodes();
  append_range(Starts, Graph.nodesWith(Escaped | Borrowed));
  auto ShareArguments = [&](Site Call) {
    for (const Value *Argument : cast<CallBase>(Call.instruction()).args())
      Starts.push_back(Types.of(*Call.In, Argument).Target.Node);
  };
  for (const Region &R : Regions)
    ShareArguments(R.Fork);
  for_each(Spawned.active(), ShareArguments);
  Shared = Graph.reachableFrom(Starts);
}

/// Whether the pointer may lead to a shadow that other threads reach.
bool Teams::isShared(Site S, const Value *Pointer) const {
  return Pointer && Activity.carrierOf(*S.In, Pointer).hasPointer() &&
         Shared[Types.of(*S.In, Pointer).Target.Node];
}

bool Teams::isRuleOnSharedMemory(Site S) const {
  if (S.role() != Role::Ruled || !Activity.needsRule(S))
    return false;
  if (S.effects() && S.effects()->WritesUnnamed)
    return true;
  return any_of(suppliedLeaves(cast<CallBase>(S.instruction())), [&](const Value *V) {
    return Activity.carrierOf(*S.In, V).hasPointer() &&
           (isShared(S, V) || !Graph.pointeesOf(Types.of(*S.In, V).Target.Node).empty());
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
  return !Graph.cellsOf(Types.sourceAt(S).Target, only(X87) | only(Quad)).empty();
}

/// Whether threads that are not the region's own may run at the same time.
bool Teams::isNested(const Region &R) const {
  return Spawned.isConcurrent(R.Fork) ||
         any_of(R.Instances, [&](const Instance *In) { return Depths[In->Id] > 1; });
}

/// Calls to libomp pass data on in ways that the analyses don't follow, so the whole function
/// counts.
bool Teams::handlesActiveData(Site S) const {
  return Activity.isActive(S) || any_of(S.In->Code.Instructions, [&](const Instruction *I) {
           return any_of(I->operands(), [&](const Value *V) {
             return Activity.isVaried(*S.In, V) || Activity.carrierOf(*S.In, V).hasPointer();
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
  // A constant that might be a float has been put under the lock.
  bool Exchanges = isa<AtomicCmpXchgInst>(I) && !isa<ConstantInt>(I.getOperand(2));
  Address Place = Exchanges ? Types.of(*S.In, I.getOperand(0)).Target : Address();
  uint64_t Bits = Place ? Types.dataLayout().getTypeSizeInBits(I.getOperand(1)->getType()) : 0;
  return any_of(Graph.cellsAt(Place, 1, AnyFloat), [&](const PlacedCell &C) {
    return Activity.isActive(C) && 8 * C.Size <= Bits && !Types.declared().at(Place).rulesOut(C);
  });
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
  if (std::optional<Obstacle> Found = Spawned.findObstacle(S))
    return Found;
  unsigned Depth = Depths[S.In->Id];
  bool IsBesideSpawn = Spawned.isConcurrent(S);
  if (!Depth && !IsBesideSpawn)
    return std::nullopt;
  if (Depth && isSpawn(I) && Spawned.isInActiveThread(*S.callee()))
    return Refuse("a parallel region starts a thread that works on active data",
                  "start the thread outside the region");
  if (std::optional<Obstacle> Found = inspectThreadLocals(S))
    return Found;
  if (!marks::Locked.isOn(I) && movesFloatsAtomically(S))
    return Refuse("an atomic access moves active data between threads as an integer",
                  "assign it from or to a floating-point variable, or use a lock");
  if (Tree.config().M == Mode::Forward || (Depth < 2 && !IsBesideSpawn) || !needsTurns(S))
    return std::nullopt;
  if (IsBesideSpawn)
    return Refuse("a rule or a long double adds to a gradient that other threads share",
                  "give it a private copy of its input, or use an OpenMP region");
  return Refuse("the threads of nested parallel regions can't share this gradient",
                "make the inner region serial, or work on a private copy");
}

/// The reverse of a thread runs on another, and a thread of OpenMP's outlives the request.
std::optional<Obstacle> Teams::inspectThreadLocals(Site S) const {
  bool InRegion = Depths[S.In->Id];
  if (!InRegion && !Spawned.isInActiveThread(*S.In))
    return std::nullopt;
  StringRef Where = InRegion ? " in a parallel region" : " in a thread that the request starts";
  for (const Value *Operand : S.instruction().operands()) {
    const auto *Global = dyn_cast<GlobalVariable>(Operand);
    if (!Global || !Global->isThreadLocal() || !Activity.carrierOf(*S.In, Global).hasPointer())
      continue;
    if (Global->getName().starts_with("kinase.thrown"))
      return Obstacle{Tree.problem(S, "an exception carries active data" + Where,
                                   "leave the data in a variable, and throw something else")};
    if (InRegion || Tree.config().M == Mode::Reverse)
      return Obstacle{Tree.problem(
          S, "the thread-local variable " + inQuotes(*Global) + " holds active data" + Where,
          InRegion ? "declare the variable inside the region, or list it in a 'private' clause"
                   : "make it a local variable of the thread's function")};
  }
  return std::nullopt;
}

/// Code that is out of sight may take a lock or wait at a barrier.
static bool mayWaitUnseen(Site S) {
  if (S.role() != Role::Unknown && S.role() != Role::Inactive)
    return false;
  const auto &Call = cast<CallBase>(S.instruction());
  // Lowerings mark single calls as inactive, which are arithmetic.
  const Function *Callee = Call.getCalledFunction();
  bool IsLowered = S.role() == Role::Inactive && Callee && !marks::Inactive.isOn(*Callee);
  return !IsLowered && !Call.onlyReadsMemory() && !Call.hasFnAttr(Attribute::NoSync) &&
         !Call.hasFnAttr(Attribute::WillReturn);
}

static Sync orderingAt(Site S) {
  return mayWaitUnseen(S) ? Sync::Both : synchronizationOf(S.instruction());
}

static void addOrdering(FunctionFacts &Facts, const Instruction &I, Sync Orders) {
  Sync &Known = Facts.Values[&I].Team.Orders;
  if (Known != Sync::Barrier)
    Known = Known == Sync::None || Known == Orders || Orders == Sync::Barrier ? Orders : Sync::Both;
  Facts.HasFloats = true;
}

static void describeOrdering(Site S, FunctionFacts &Facts) {
  Sync Orders = orderingAt(S);
  if (Orders == Sync::None)
    return;
  // What throws draws no ticket on its way out, so the code after it draws that.
  const auto *Invoke = dyn_cast<InvokeInst>(&S.instruction());
  if (Invoke && isCaught(*Invoke, S.In->Code.Live) && Orders != Sync::Barrier) {
    Orders = Sync::Release;
    addOrdering(Facts, *find_if_not(*Invoke->getNormalDest(), IsaPred<PHINode, ExtractValueInst>),
                Sync::Release);
  }
  addOrdering(Facts, S.instruction(), Orders);
}

bool Teams::movesSharedFloats(Site S, const ValueFacts &About, const Value *Pointer) const {
  auto MayHaveAdjoint = [](const Run &R) {
    return R.Shared || (R.K != Run::Pointer && R.K != Run::Plain);
  };
  return (About.Carried.hasFloat() || any_of(About.Written.Runs, MayHaveAdjoint) ||
          isAtomicSum(S.instruction())) &&
         isShared(S, Pointer);
}

/// Threads can tell which addresses are whose only if they note all accesses, and no more than
/// this.
static constexpr unsigned MostSites = 256;

/// A copy has a second site for its destination.
static void numberSites(ArrayRef<Site> Accesses, FunctionFacts &Top,
                        Teams::FactsOfInstance FactsOf) {
  for (Site S : Accesses) {
    FactsOf(*S.In).Values[&S.instruction()].Team.Site = Top.Sites + 1;
    Top.Sites += isa<MemTransferInst>(S.instruction()) ? 2 : 1;
  }
}

void Teams::describe(const Region &R, FactsOfInstance FactsOf) const {
  FunctionFacts &Team = FactsOf(*R.Fork.callee());
  SmallVector<Site> Accesses;
  bool SeesAll = !isNested(R);
  for (const Instance *In : R.Instances) {
    FunctionFacts &Facts = FactsOf(*In);
    for (Site S : sitesOf(*In)) {
      const Instruction &I = S.instruction();
      describeOrdering(S, Facts);
      bool Reads = movesSharedFloats(S, Facts[&I], sourceOf(I)), Turns = needsTurns(S);
      Team.TakesTurns |= Turns;
      SeesAll &= Turns || !isRuleOnSharedMemory(S);
      if (Reads && !Turns)
        Facts.Values[&I].Contended = true;
      if (Reads || movesSharedFloats(S, Facts[&I], destinationOf(I)))
        Accesses.push_back(S);
    }
  }
  if (SeesAll && Accesses.size() <= MostSites)
    numberSites(Accesses, Team, FactsOf);
}

/// A phase ends where a thread starts or joins another, and with the request.
void Teams::planForSpawns(ArrayRef<Site> Accesses, FactsOfInstance FactsOf) const {
  auto Enlist = [&](const Instance &In, const Instruction *I) {
    FactsOf(In).Values[I].Team.PlansForSpawns = true;
  };
  numberSites(Accesses, FactsOf(Tree.root()), FactsOf);
  for (Site S : concat<const Site>(Accesses, Spawned.active(), Spawned.joins()))
    Enlist(*S.In, &S.instruction());
  for (Site S : Spawned.active())
    addOrdering(FactsOf(*S.In), S.instruction(), Sync::Release);
  Enlist(Tree.root(), findReturn(Tree.root().Code.F));
}

void Teams::describeSpawned(FactsOfInstance FactsOf) const {
  SmallVector<Site> Accesses;
  bool SeesAll = true;
  for (Site S : Tree.sites()) {
    if (!Spawned.isConcurrent(S))
      continue;
    FunctionFacts &Facts = FactsOf(*S.In);
    const Instruction &I = S.instruction();
    describeOrdering(S, Facts);
    bool Reads = movesSharedFloats(S, Facts[&I], sourceOf(I));
    if (Reads)
      Facts.Values[&I].Contended = true;
    if (Reads || movesSharedFloats(S, Facts[&I], destinationOf(I)))
      Accesses.push_back(S);
    if (S.effects() && isRuleOnSharedMemory(S))
      Facts.Values[&I].Team.Callee = TeamRole::Member;
    SeesAll &= !Depths[S.In->Id] && !isRuleOnSharedMemory(S);
  }
  // The last ticket has to be the request's own, for its reverse to start the threads'.
  const ReturnInst *Return = findReturn(Tree.root().Code.F);
  if (!Return)
    return;
  FactsOf(Tree.root()).Values[Return].Team.EndsThreads = true;
  addOrdering(FactsOf(Tree.root()), *Return, Sync::Release);
  if (SeesAll && !Accesses.empty() && Accesses.size() <= MostSites)
    planForSpawns(Accesses, FactsOf);
}

void Teams::describe(FactsOfInstance FactsOf) const {
  for (const Region &R : Regions)
    FactsOf(*R.Fork.In).Values[&R.Fork.instruction()].Team.Callee = TeamRole::Fork;
  for (Site S : Spawned.all()) {
    FactsOf(*S.In).Values[&S.instruction()].Team.Callee =
        launchOf(S.instruction()) == Launch::AtOnce ? TeamRole::Spawn : TeamRole::SpawnInReverse;
    FactsOf(*S.callee()).Unjoined = runTimeMessage(Spawned.unjoined(S));
  }
  if (Tree.config().M == Mode::Forward || !FactsOf(Tree.root()).HasFloats)
    return;
  if (!Spawned.active().empty() && !Tree.config().Split)
    describeSpawned(FactsOf);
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
