#include "Analysis/Spawns.h"

#include "Rules/ThreadRoutines.h"
#include "Support/Calls.h"

using namespace llvm;

namespace kinase {

static ThreadRoutine::Signal signalAt(Site S) {
  const ThreadRoutine *Known =
      S.role() == Role::Library ? findThreadRoutine(S.instruction()) : nullptr;
  return Known ? Known->Does : ThreadRoutine::None;
}

Spawns::Spawns(const ActivityAnalysis &Activity)
    : ActivityClient(Activity), InThread(Tree.instances().size()), InActiveThread(InThread),
      Involved(InThread) {
  for (Site S : Tree.sites()) {
    if (S.In->UnderRule)
      continue;
    if (S.role() == Role::Body && isSpawn(S.instruction()))
      All.push_back(S);
    else if (ThreadRoutine::Signal Does = signalAt(S))
      (Does == ThreadRoutine::Joins ? Joins : Signals).push_back(S);
  }
  for (Site Spawn : All) {
    SmallVector<const Instance *> Below = instancesFrom(*Spawn.callee());
    bool IsActive = any_of(Below, [&](const Instance *In) { return handlesDerivatives(*In); });
    if (IsActive)
      Active.push_back(Spawn);
    for (const Instance *In : Below) {
      InThread.set(In->Id);
      InActiveThread[In->Id] = InActiveThread[In->Id] || IsActive;
    }
  }
  if (!Active.empty())
    findWindow();
  if (!Signals.empty())
    findExposed();
}

bool Spawns::handlesDerivatives(const Instance &In) const {
  auto Carries = [&](const Value *V) { return !(Activity.carrierOf(In, V) == Carrier()); };
  // The thread's handle may lie beside active data.
  auto IsOwnWork = [](Site S) {
    return S.role() != Role::Body && !isSpawn(S.instruction()) &&
           calledSymbol(S.instruction()) != "kinase_thread_begin";
  };
  return any_of(sitesOf(In), [&](Site S) {
    const Instruction &I = S.instruction();
    return S.role() == Role::Ruled ||
           (IsOwnWork(S) && (Carries(&I) || any_of(I.operand_values(), Carries)));
  });
}

void Spawns::findWindow() {
  for (Site Spawn : Active)
    Window.include(Spawn.span());
  for (Site Join : Joins)
    if (calledSymbol(Join.instruction()) == JoinLaterName)
      Window.Last = Tree.sites().size();
    else if (Join.In->Code.Live.contains(Join.instruction().getParent()))
      Window.Last = std::max(Window.Last, Join.span().Last);
  Involved = InActiveThread;
  for (const Instance *In :
       instancesFrom(Tree.root(), [](Site Call) { return !isSpawn(Call.instruction()); }))
    Involved.set(In->Id);
}

bool Spawns::isConcurrent(Site S) const {
  return InActiveThread[S.In->Id] ||
         (Involved[S.In->Id] && S.span().Last >= Window.First && S.span().First <= Window.Last);
}

void Spawns::findExposed() {
  SmallVector<unsigned> Starts = Types.globalNodes();
  for (const Value *Parameter : Tree.root().Code.Parameters)
    Starts.push_back(Types.of(Tree.root(), Parameter).Target.Node);
  Exposed = Graph.reachableFrom(Starts);
}

Address Spawns::objectOf(Site Signal) const {
  for (const Value *Argument : cast<CallBase>(Signal.instruction()).args())
    if (Argument->getType()->isPointerTy())
      return Types.of(*Signal.In, Argument).Target;
  return {};
}

/// Whether the thread at the other end may be one that the request has not started, as in a pool.
bool Spawns::mayMeetStranger(Site Signal) const {
  Address Object = objectOf(Signal);
  if (!Object || !Exposed[Object.Node])
    return false;
  auto IsForFuture = [](Site S) { return findThreadRoutine(S.instruction())->IsForFuture; };
  if (signalAt(Signal) == ThreadRoutine::Wakes && none_of(Signals, IsForFuture))
    return false;
  return none_of(Signals, [&](Site Other) {
    Address Theirs = objectOf(Other);
    return (signalAt(Signal) | signalAt(Other)) == ThreadRoutine::WaitsOrWakes &&
           Theirs.Node == Object.Node &&
           (Theirs.Offset == Object.Offset || Theirs.Stride || Object.Stride) &&
           (InThread[Signal.In->Id] || InThread[Other.In->Id]);
  });
}

Problem Spawns::unjoined(Site Spawn) const {
  return Tree.problem(Spawn, "a thread that works on active data may outlive the request",
                      "join it before the differentiated function returns");
}

std::optional<Obstacle> Spawns::inspectSpawn(Site S) const {
  const Config &Q = Tree.config();
  if (Q.Split)
    return Obstacle{Tree.problem(S, "a split request can't start a thread on active data",
                                 "use __enzyme_autodiff or __enzyme_fwddiff, or OpenMP")};
  if (launchOf(S.instruction()) == Launch::AtOnce)
    return Joins.empty() ? std::optional(Obstacle{unjoined(S)}) : std::nullopt;
  if (Q.M == Mode::Forward)
    return std::nullopt;
  return Obstacle{Tree.problem(S, "reverse mode can't retrace a gradient that starts threads",
                               "use __enzyme_fwddiff for the outer derivative")};
}

std::optional<Obstacle> Spawns::findObstacle(Site S) const {
  if (isSpawn(S.instruction()) && S.callee() && isInActiveThread(*S.callee()))
    return inspectSpawn(S);
  if (StringRef Symbol = calledSymbol(S.instruction());
      Symbol == "pthread_exit" ? isInActiveThread(*S.In)
                               : Symbol == "pthread_cancel" && !Active.empty())
    return Obstacle{Tree.problem(S, "'" + Symbol + "' may end a thread that works on active data",
                                 "return from the thread's function instead")};
  ThreadRoutine::Signal Does = signalAt(S);
  if (!Does || Does == ThreadRoutine::Joins || !mayMeetStranger(S))
    return std::nullopt;
  // These calls are in code that a single thread uses too, without ever coming to them.
  bool MayBeIdle =
      Does == ThreadRoutine::WaitsOrWakes || findThreadRoutine(S.instruction())->IsForFuture;
  return Obstacle{describeStranger(Tree, S), MayBeIdle ? Obstacle::IfReached : Obstacle::Certain};
}

} // namespace kinase
