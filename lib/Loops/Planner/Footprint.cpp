#include "Loops/Planner/Footprint.h"

#include "Loops/Coverage.h"

#include "llvm/Analysis/CFG.h"

using namespace llvm;

namespace kinase {

static bool isLive(Site S) { return S.In->Code.Live.contains(S.instruction().getParent()); }

NodeUses::NodeUses(const TypeAnalysis &Types) : Nodes(Types.graph().nodeCount()) {
  for (Site S : Types.tree().sites()) {
    auto Note = [&](const Value *Pointer, SmallVector<Site, 1> Uses::*List) {
      if (Address A = Pointer ? Types.of(*S.In, Pointer).Target : Address())
        (Nodes[A.Node].*List).push_back(S);
    };
    const Instruction &I = S.instruction();
    Note(createsBlock(S) ? &I : nullptr, &Uses::Creations);
    Note(sourceOf(I), &Uses::Reads);
    Note(changedBy(S), &Uses::Changes);
    if (S.library() && !createsBlock(S) && !changedBy(S))
      for (const Value *Operand : I.operands())
        Note(Operand, &Uses::Reads);
  }
}

Footprint::Footprint(const ActivityAnalysis &Activity, const Overwrites &Memory,
                     const NodeUses &Nodes, const Instance &In, const Loop &L)
    : Types(Activity.types()), Memory(Memory), Nodes(Nodes), In(In), L(L) {
  for (BasicBlock *Block : L.blocks())
    for (Instruction &I : *Block)
      Sites.push_back({&In, In.Code.Numbers.lookup(&I)});
  SmallPtrSet<const Instance *, 8> Added;
  for (size_t Next = 0; Next < Sites.size(); Next++) {
    const Instance *Callee = Sites[Next].callee();
    if (!Callee || !Added.insert(Callee).second)
      continue;
    IsClosed &= Callee->IsClosed;
    for (unsigned Index : seq<unsigned>(Callee->Code.Instructions.size()))
      if (isLive({Callee, Index}))
        Sites.push_back({Callee, Index});
  }
}

unsigned Footprint::nodeOf(Site S, const Value *Pointer) const {
  return Types.of(*S.In, Pointer).Target.Node;
}

Instruction *Footprint::within(Site S) const {
  if (S.position() < In.Positions.front() || S.position() >= In.Positions.back())
    return nullptr;
  Instruction *Outer =
      In.Code.Instructions[upper_bound(In.Positions, S.position()) - In.Positions.begin() - 1];
  return L.contains(Outer) ? Outer : nullptr;
}

SmallVector<Site> Footprint::changesOf(Site Read) const {
  return SmallVector<Site>(make_filter_range(Sites, [&](Site S) {
    if (changedBy(S))
      return Memory.mayMeet(S, Read);
    return S.instruction().mayWriteToMemory() && !createsBlock(S) &&
           !is_contained({Role::Body, Role::Harmless}, S.role());
  }));
}

bool Footprint::isScratch(unsigned Node, SmallVectorImpl<Scratch> &Outside,
                          FunctionAnalysisManager &Analyses) const {
  if (Node == NoId || !IsClosed || !Memory.isLocal({Node}))
    return false;
  const NodeUses::Uses &U = Nodes[Node];
  auto Inside = [&](Site S) { return within(S) != nullptr; };
  // Unswitching leaves versions of a loop, of which only one runs.
  auto IsInOtherVersion = [&](Site S) {
    const BasicBlock *Block = S.instruction().getParent();
    return S.In == &In && !isPotentiallyReachable(L.getHeader(), Block) &&
           !isPotentiallyReachable(Block, L.getHeader());
  };
  if (!all_of(U.Reads, [&](Site S) { return Inside(S) || IsInOtherVersion(S); }) ||
      U.Creations.empty())
    return false;
  if (all_of(U.Creations, Inside))
    return all_of(U.Changes, [&](Site S) { return Inside(S) || !isLive(S); }) &&
           none_of(U.Creations, [&](Site S) { return isa<AllocaInst>(within(S)); });

  Site Creation = U.Creations.front();
  auto *Local = dyn_cast<AllocaInst>(&Creation.instruction());
  bool Stays = Local ? Local->isStaticAlloca() && In.Id == 0 && In.Callers.empty()
                     : Memory.placementOf(Creation) == Placement::Arena;
  if (U.Creations.size() != 1 || Creation.In != &In ||
      (!Stays && Types.tree().config().M == Mode::Reverse) ||
      any_of(U.Changes, [&](Site S) { return Inside(S) && !destinationOf(S.instruction()); }))
    return false;

  int64_t Start = Types.of(In, &Creation.instruction()).Target.Offset;
  auto IsStart = [&](const Value *Pointer) {
    Address A = Types.of(In, Pointer).Target;
    return A.Node == Node && A.Offset == Start && !A.Stride;
  };
  auto InLoop = [&](ArrayRef<Site> List) {
    SmallVector<Instruction *> Result(map_range(List, [&](Site S) { return within(S); }));
    erase(Result, nullptr);
    return Result;
  };
  if (!isFilledBeforeReads(Creation.instruction(), &L, IsStart, InLoop(U.Changes), InLoop(U.Reads),
                           Analyses))
    return false;

  Scratch &Block = Outside.emplace_back(Scratch{&Creation.instruction()});
  for (Site S : Sites)
    for (Value *V : S.instruction().operands())
      if (S.In == &In && L.isLoopInvariant(V) && nodeOf(S, V) == Node)
        Block.Starts.insert(V);
  if (!all_of(Block.Starts, IsStart))
    Block.Starts.clear();
  return true;
}

} // namespace kinase
