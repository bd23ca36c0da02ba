#include "Analysis/Replacements.h"

#include "Analysis/CountedBlocks.h"
#include "Analysis/Layouts.h"
#include "Rules/OpenMPRoutines.h"
#include "Rules/ThreadRoutines.h"
#include "Support/Compat.h"

using namespace llvm;

namespace kinase {

/// The block that a library call makes or releases, if any.
static Slot heapBlockOf(const TypeAnalysis &Types, Site S) {
  const LibraryFunction *Known = S.library();
  if (!Known)
    return {};
  if (Known->isCounted())
    return elementsOfView(Types, S);
  if (Known->K == LibraryFunction::Release && Known->First == 0)
    return Types.of(*S.In, S.instruction().getOperand(0));
  return Known->allocates() && !Known->isReleasedUnseen() ? Types.of(*S.In, &S.instruction())
                                                          : Slot();
}

/// Whether a load through the pointer comes before a site, there or in a function that passes it
/// down. That is where the first load of an outlined loop is.
static bool isLoadedBefore(Site S, const Value &Pointer) {
  if (isa<ConstantData>(Pointer))
    return false;
  if (any_of(Pointer.users(), [&](const User *U) {
        auto Found = S.In->Code.Numbers.find(U);
        return isa<LoadInst>(U) && Found != S.In->Code.Numbers.end() && Found->second < S.Index;
      }))
    return true;
  const auto *Given = dyn_cast<Argument>(&Pointer);
  if (!Given || S.In->Id == 0)
    return false;
  Site Caller = S.In->Callers.front();
  const auto &Call = cast<CallBase>(Caller.instruction());
  return Call.arg_size() == Given->getParent()->arg_size() &&
         isLoadedBefore(Caller, *Call.getArgOperand(Given->getArgNo()));
}

/// Whether a store assigns to a place that is in use, rather than initialising it.
static bool followsLoad(Site Store) {
  const Value *Pointer = getLoadStorePointerOperand(&Store.instruction());
  return Pointer && isLoadedBefore(Store, *Pointer);
}

/// The pointer that an instruction assigns to a word of the caller's, if any.
static Slot pointerAssigned(const TypeAnalysis &Types, Site S) {
  const auto *Store = dyn_cast<StoreInst>(&S.instruction());
  Slot Stored = Store ? Types.of(*S.In, Store->getValueOperand()) : Slot();
  bool IsCallers =
      Stored.Target && (Types.of(*S.In, Store->getPointerOperand()).Origins & FromCaller);
  return IsCallers && followsLoad(S) ? Stored : Slot();
}

Replacements::Replacements(const ActivityAnalysis &Activity)
    : ActivityClient(Activity), Replaced(Graph.nodeCount()), Owners(Replaced.size()) {
  if (Tree.config().M != Mode::Reverse)
    return;
  auto Add = [&](BitVector &Nodes, Slot Block, OriginSet From) {
    if (Block.Target && (Block.Origins & From) && (Graph.node(Block.Target).Flags & Visible) &&
        Activity.isShadowed(Block.Target))
      Nodes.set(Block.Target.Node);
  };
  BitVector Moved(Replaced.size());
  for (Site S : Tree.sites()) {
    if (S.library() && !S.library()->allocates())
      Add(Replaced, heapBlockOf(Types, S), FromCaller);
    Slot Assigned = pointerAssigned(Types, S);
    Add(Replaced, Assigned, FromLocal);
    Add(Moved, Assigned, FromCaller);
  }
  // Blocks that only change places matter as steps on the way to a new one.
  if (Replaced.any())
    Replaced |= Moved;
  if (Replaced.none())
    return;
  for (unsigned Id : Graph.nodesWith(Visible))
    Owners[Id] = any_of(Graph.pointeesOf(Id), [&](unsigned Pointee) { return Replaced[Pointee]; });
  for (Site S : Tree.sites())
    if (S.callee() && (isFork(S.instruction()) || isSpawn(S.instruction())))
      insertAll(InOtherThreads, instancesFrom(*S.callee()));
}

Contents Replacements::contentsOf(Address Block) const {
  BitVector Below = Graph.reachableFrom(Graph.pointeesOf(Block.Node));
  return {floatsOfBlock(Activity, Block), Owners[Block.Node], Below[Block.Node]};
}

/// Lengths count too, as they tell whether the block has grown.
bool Replacements::mayOverwriteLink(Site Write, const Layout &Written) const {
  const Instruction &I = Write.instruction();
  Address To = Written.Runs.empty() ? Address() : Types.destinationAt(Write).Target;
  if (!To || !Owners[To.Node])
    return false;
  bool MayBeLength = isa<StoreInst>(I) && !To.Stride && getLoadStoreType(&I)->isIntegerTy() &&
                     getLoadStoreType(&I)->getIntegerBitWidth() >= 32;
  return MayBeLength || Written.has(Run::Pointer) || Written.has(Run::Either);
}

void Replacements::describe(Site S, ValueFacts &Facts) {
  if (Replaced.none())
    return;
  Address Block = heapBlockOf(Types, S).Target;
  if (Block && Replaced[Block.Node] && Facts.Place == Placement::Beside)
    Facts.Handover = {HandoverFacts::Block, contentsOf(Block)};
  else if (mayOverwriteLink(S, Facts.Written))
    Facts.Handover.Notes = followsLoad(S) ? HandoverFacts::Assignment : HandoverFacts::Write;
  HasNotesInTeam |= InOtherThreads.contains(S.In) && Facts.Handover.Notes != HandoverFacts::Nothing;
}

} // namespace kinase
