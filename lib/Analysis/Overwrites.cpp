#include "Analysis/Overwrites.h"
#include "Analysis/Escapes.h"
#include "Analysis/Layouts.h"
#include "NormalForm/TypeTags.h"
#include "Support/Marks.h"
#include "Support/Options.h"

#include "llvm/IR/Dominators.h"
#include <numeric>

using namespace llvm;

namespace kinase {

static constexpr uint64_t Never = std::numeric_limits<uint64_t>::max();

static bool isRelease(Site S) {
  const LibraryFunction *Known = S.library();
  return Known && Known->K == LibraryFunction::Release;
}

bool staysOnStack(Site Local, const Config &Q) {
  return Local.In->Callers.empty() && !Q.Split &&
         cast<AllocaInst>(Local.instruction()).isStaticAlloca();
}

const Value *changedBy(Site S) {
  return isRelease(S) ? S.instruction().getOperand(S.library()->First)
                      : destinationOf(S.instruction());
}

bool createsBlock(Site S) {
  return isa<AllocaInst>(S.instruction()) || (S.library() && S.library()->allocates());
}

static bool mayThrow(Site S) {
  const auto *Call = dyn_cast<CallBase>(&S.instruction());
  if (!Call || Call->doesNotThrow() || S.role() == Role::Body || createsBlock(S) || isRelease(S))
    return false;
  const Function *Callee = Call->getCalledFunction();
  return !Callee || !is_contained({"_ZSt20__throw_length_errorPKc", "_ZSt17__throw_bad_allocv",
                                   "_ZSt28__throw_bad_array_new_lengthv"},
                                  Callee->getName());
}

Slot Overwrites::blockOf(Site S) const {
  const Instruction &I = S.instruction();
  return Types.of(*S.In, I.getType()->isPointerTy() ? &I : I.getOperand(S.library()->First));
}

bool Overwrites::isAliased(Slot Pointer) const {
  return !Pointer.Target || (Pointer.Origins & FromAliased) ||
         (Graph.node(Pointer.Target).Flags & (Escaped | Clobbered | Ruled)) ||
         ((Pointer.Origins & FromLocal) && (Graph.node(Pointer.Target).Flags & Outlives));
}

Placement Overwrites::placementOf(Site S) const {
  Slot Block = blockOf(S);
  if (Block.Target && Nodes[Block.Target.Node].Temporary && Tree.config().M == Mode::Reverse)
    return Placement::Arena;
  if (Activity.activityOf(Block) == Activity::Constant)
    return Placement::None;
  if (Tree.config().M == Mode::Forward)
    return Placement::Beside;
  uint8_t Flags = Graph.node(Block.Target).Flags;
  if (const auto *Local = dyn_cast<AllocaInst>(&S.instruction())) {
    constexpr uint64_t LargestOnStack = 1 << 18;
    bool Stays = staysOnStack(S, Tree.config());
    if (Stays && *Local->getAllocationSize(Types.dataLayout()) <= LargestOnStack)
      return Placement::Beside;
    return !Stays && (Flags & Ruled) ? Placement::Arena : Placement::ShadowArena;
  }
  if (!(Flags & (Outlives | Ruled)) && !Nodes[Block.Target.Node].ReleasedWithOthers)
    return Placement::Arena;
  bool Scoped = S.library()->isReleasedUnseen();
  return (Flags & (Visible | Ruled | Measured)) && !Scoped ? Placement::Beside
                                                           : Placement::ShadowArena;
}

Overwrites::Class Overwrites::classOf(Site Access) const {
  const Instruction &I = Access.instruction();
  if (!isa<LoadInst, StoreInst>(I))
    return Anything;
  if (getLoadStoreType(&I)->isFPOrFPVectorTy())
    return Floats;
  Facets Holds = Types.of(*Access.In, isa<LoadInst>(I) ? &I : I.getOperand(0)).Holds;
  bool MayBeBytes = getLoadStoreType(&I)->isIntegerTy(8) || !Holds || (Holds & AnyFloat);
  Address A = Types.of(*Access.In, getLoadStorePointerOperand(&I)).Target;
  if (!A || (Types.movesFloats(Access) && MayBeBytes))
    return Anything;
  bool IsMember = getLoadStoreType(&I)->isPtrOrPtrVectorTy() || Types.declared().at(A).Says ||
                  isTaggedMember(I);
  return IsMember && !(A.Stride && Nodes[A.Node].IsWorkArray) ? Others : Anything;
}

Overwrites::Class Overwrites::classOf(const Effects::Operand &Does) {
  if (!Does.Element)
    return Anything;
  return Does.mayHoldFloats() ? Floats : Others;
}

void Overwrites::record(Slot Pointer, uint64_t Size, Class C, uint64_t Last) {
  constexpr size_t MostListed = 64;
  if (Pointer.Target && OwnStatics[Pointer.Target.Node])
    LastOwnStatic = std::max(LastOwnStatic, Last);
  else if (isAliased(Pointer))
    LastAliased[C] = std::max(LastAliased[C], Last);
  if (!Pointer.Target)
    return;
  Usage &U = usageOf(Pointer.Target);
  if (C == Floats)
    U.LastFloat = std::max(U.LastFloat, Last);
  Extent Place = {Pointer.Target.Offset, Pointer.Target.Stride, Size};
  bool IsListed = Size != UnknownSize && (U.Writes.size() < MostListed || U.Writes.contains(Place));
  uint64_t &Known = IsListed ? U.Writes[Place] : U.LastAnywhere;
  Known = std::max(Known, Last);
}

void Overwrites::recordCall(Site S) {
  auto &Call = cast<CallBase>(S.instruction());
  uint64_t Last = S.span().Last;
  if (S.effects()) {
    for (const TypeAnalysis::Access &A : Types.accessesOf(S))
      if (A.Does.Writes && !isa<ConstantData>(Call.getArgOperand(A.Argument)))
        record(A.Pointer, A.Size, classOf(A.Does), A.Does.IsKept ? Never : Last);
    if (S.effects()->WritesUnnamed)
      LastOpaque = std::max(LastOpaque, Last);
    return;
  }
  const LibraryFunction *Known = S.library();
  if (!Known) {
    bool Opaque = is_contained({Role::Ruled, Role::Inactive, Role::Unknown}, S.role());
    bool Writes = !Call.onlyReadsMemory() && !Call.onlyAccessesInaccessibleMemory();
    if (Opaque && (S.role() == Role::Ruled || Writes))
      LastOpaque = std::max(LastOpaque, Last);
    for (Value *Operand : Call.args())
      if (Slot Pointer = Types.of(*S.In, Operand); Pointer.Target && S.role() == Role::Scalar)
        record(Pointer, UnknownSize, Others, Last);
    return;
  }
  if (Known->K == LibraryFunction::Release && placementOf(S) != Placement::Arena)
    record(blockOf(S), blockOf(S).Target ? UnknownSize : 0, Anything, Last);
  if (Known->isReleasedUnseen() && placementOf(S) != Placement::Arena)
    usageOf(blockOf(S).Target).LastAnywhere = Never;
  if (Known->K != LibraryFunction::Inert && Known->K != LibraryFunction::Input)
    return;
  for (Value *Operand : Call.args())
    if (Slot Pointer = Types.of(*S.In, Operand); Pointer.Target && Pointer.Origins != FromDetached)
      record(Pointer, UnknownSize, Known->K == LibraryFunction::Input ? Anything : Others, Last);
}

void Overwrites::recordUses(Site S) {
  const Instruction &I = S.instruction();
  auto Access = [&](Slot Pointer, bool Reads) {
    if (!Pointer.Target)
      return;
    Usage &U = usageOf(Pointer.Target);
    U.Aliased |= isAliased(Pointer);
    U.Foreign |= Pointer.Origins != FromLocal;
    U.Read |= Reads;
  };
  Access(Types.sourceAt(S), /*Reads=*/true);
  Access(Types.destinationAt(S), /*Reads=*/false);
  for (const TypeAnalysis::Access &A : Types.accessesOf(S))
    Access(A.Pointer, A.Does.Reads);
  if (Address A = isa<StoreInst>(I) ? Types.destinationAt(S).Target : Address())
    usageOf(A).IsWorkArray |= A.Stride && !getLoadStoreType(&I)->isFPOrFPVectorTy();
  if (marks::Temporary.isOn(I)) {
    usageOf(blockOf(S).Target).Temporary = true;
    usageOf(blockOf(S).Target).Frozen = marks::Temporary.get(I) == TemporaryKind::Frozen;
  }
  if (mayThrow(S))
    LastThrow = std::max(LastThrow, S.span().Last);
  if (isa<CallBase>(I) && !S.effects() &&
      !is_contained({Role::Body, Role::Copy, Role::Fill, Role::Harmless}, S.role()))
    for (const Value *Argument : cast<CallBase>(I).args())
      if (Address A = Types.of(*S.In, Argument).Target)
        usageOf(A).Read = true;
  if (isRelease(S) && blockOf(S).Target && (blockOf(S).Origins & ~FromLocal))
    usageOf(blockOf(S).Target).ReleasedWithOthers = true;
}

static bool isKnownOnEntry(const Value *Pointer) {
  const auto *Offset = dyn_cast<GetElementPtrInst>(Pointer);
  return isa<Argument>(Pointer) ||
         (Offset && Offset->hasAllConstantIndices() && isKnownOnEntry(Offset->getPointerOperand()));
}

/// Goes back from the root's return, as far as the caller's memory is only stored to.
void Overwrites::findLateStores() {
  const Instance &Root = Tree.root();
  const ReturnInst *Return = findReturn(Root.Code.F);
  if (!Return || !Root.Callers.empty() || Tree.config().Threads != Concurrency::Serial ||
      marks::Catchable.isOn(Root.Code.F))
    return;
  DominatorTree Dominators(Root.Code.F);
  for (unsigned Index : reverse(seq<unsigned>(Root.Code.Instructions.size()))) {
    Site S = {&Root, Index};
    const Instruction &I = S.instruction();
    auto IsLocal = [&](const Value *Pointer) {
      return !Pointer || isLocal(Types.of(Root, Pointer).Target);
    };
    bool IsUnrelated =
        sourceOf(I) || changedBy(S)
            ? (IsLocal(sourceOf(I)) && IsLocal(changedBy(S))) ||
                  (isa<LoadInst>(I) && classOf(S) == Others && !I.getType()->isIntegerTy(8))
            : !I.mayReadOrWriteMemory() || S.role() == Role::Harmless;
    if (!Root.Code.Live.contains(I.getParent()) || (IsUnrelated && S.role() != Role::Body))
      continue;
    const auto *Store = dyn_cast<StoreInst>(&I);
    if (!Store || !Store->isSimple() || !getLoadStoreType(Store)->isFPOrFPVectorTy() ||
        !isKnownOnEntry(Store->getPointerOperand()) || Root.Code.Loops[Index].Last != 0 ||
        !Dominators.dominates(Store, Return) || mayThrowFrom(S))
      return;
    Layout Written = layoutOfWrite(Activity, S);
    if (any_of(Written.Runs, [](const Run &R) { return R.K != Run::Float || R.Shared; }) ||
        Written.Runs.size() > 1 ||
        (!Written.Runs.empty() &&
         Written.Runs[0].Size != Types.dataLayout().getTypeStoreSize(getLoadStoreType(Store))))
      return;
    Late.insert(S.position());
  }
}

/// The nodes that only the function's own statics lead to, such as its work arrays. Earlier calls
/// ran the same code, so none of them can have given the caller a pointer there, or kept one of the
/// caller's.
static BitVector findOwnStatics(const TypeAnalysis &Types) {
  const MemoryGraph &Graph = Types.graph();
  const Instance &Root = Types.tree().root();
  SmallVector<unsigned> Own, Others;
  for (auto [Global, A] : Types.globals())
    (isUsedOnlyUnder(*Global, Root.Code.F) ? Own : Others).push_back(A.Node);
  for (const Value *V : concat<Value *const>(Root.Code.Parameters, Root.Code.Results))
    Others.push_back(Types.of(Root, V).Target.Node);
  append_range(Others, Graph.nodesWith(Visible | Escaped | Ruled | Borrowed));
  return Graph.reachableFrom(Own).reset(Graph.reachableFrom(Others));
}

Overwrites::Overwrites(const ActivityAnalysis &Activity)
    : ActivityClient(Activity), Nodes(Graph.nodeCount()), OwnStatics(findOwnStatics(Types)) {
  for (Site S : Tree.sites())
    recordUses(S);
  if (options::Early && Tree.config().isReversedAtOnce())
    findLateStores();
  for (Site S : Tree.sites()) {
    const Instruction &I = S.instruction();
    if (isLate(S))
      continue;
    if (const Value *Destination = destinationOf(I)) {
      const auto *Bulk = dyn_cast<MemIntrinsic>(&I);
      Type *Ty = I.getOperand(isa<StoreInst>(I) ? 0 : 1)->getType();
      record(Types.of(*S.In, Destination),
             Bulk ? lengthOf(*Bulk) : Types.dataLayout().getTypeStoreSize(Ty), classOf(S),
             S.span().Last);
    } else if (isa<AllocaInst>(I)) {
      if (!staysOnStack(S, Tree.config()) && placementOf(S) != Placement::Arena)
        usageOf(blockOf(S).Target).LastAnywhere = Never;
    } else if (isa<CallBase>(I)) {
      recordCall(S);
    }
  }
}

bool Overwrites::mayMeet(Site Write, Site Read) const {
  Address Written = Types.of(*Write.In, changedBy(Write)).Target,
          Source = Types.sourceAt(Read).Target;
  return !Written || !Source || Written.Node == Source.Node ||
         (!isPrivate(Written) && !isPrivate(Source) && (classOf(Write) & classOf(Read)));
}

bool Overwrites::isWrittenFrom(uint64_t First, Site S) const {
  const Instruction &Read = S.instruction();
  Slot Pointer = Types.of(*S.In, sourceOf(Read));
  uint64_t Size = isa<MemIntrinsic>(Read)
                      ? lengthOf(cast<MemIntrinsic>(Read))
                      : Types.dataLayout().getTypeStoreSize(Read.getType()).getFixedValue();
  return (Pointer.Origins != FromDetached && (Read.isVolatile() || Read.isAtomic())) ||
         isWrittenFrom(First, Pointer, Size, classOf(S));
}

bool Overwrites::isOverwritten(Site Call, const TypeAnalysis::Access &A) const {
  return isWrittenFrom(Call.span().First + 1, A.Pointer, A.Size, classOf(A.Does));
}

bool Overwrites::isWrittenFrom(uint64_t First, Slot Pointer, int64_t Size, Class C) const {
  if (options::AssumeActive ||
      (Tree.config().Split && (Pointer.Origins != FromLocal || isAliased(Pointer))))
    return true;
  if (Pointer.Origins == FromDetached)
    return false;
  // Memory that a library handed out may be gone, or changed, by any later call to it.
  if (!Pointer.Target || (Graph.node(Pointer.Target).Flags & Borrowed))
    return true;
  const Usage &U = Nodes[Pointer.Target.Node];
  if (U.Frozen)
    return false;
  uint64_t Last = std::max(U.LastAnywhere, OwnStatics[Pointer.Target.Node] ? LastOwnStatic : 0);
  if (isAliased(Pointer)) {
    Last = std::max(Last, LastOpaque);
    for (Class Other : {Floats, Others, Anything})
      if (C & Other)
        Last = std::max(Last, LastAliased[Other]);
  }
  return Last >= First || any_of(U.Writes, [&](const auto &Write) {
           auto [Offset, Stride, Bytes] = Write.first;
           auto Period = static_cast<int64_t>(std::gcd(Stride, Pointer.Target.Stride));
           int64_t Distance = residue(Offset - Pointer.Target.Offset, Period);
           int64_t End = Distance + static_cast<int64_t>(Bytes);
           return Write.second >= First &&
                  ((Distance < Size && End > 0) || (Period && End > Period));
         });
}

bool Overwrites::isPointerBeforeFloat(Site Write) const {
  const Instruction &I = Write.instruction();
  return isa<StoreInst>(I) && I.getOperand(0)->getType()->isPointerTy() &&
         Nodes[Types.of(*Write.In, I.getOperand(1)).Target.Node].LastFloat > Write.span().First;
}

bool Overwrites::isContended(Site Access) const {
  Slot Pointer =
      isa<StoreInst>(Access.instruction()) ? Types.destinationAt(Access) : Types.sourceAt(Access);
  return Tree.config().Threads == Concurrency::Threads &&
         (isAliased(Pointer) || (Pointer.Origins & FromCaller));
}

bool Overwrites::isObservable(Site S) const {
  const Instruction &I = S.instruction();
  if (const Value *Destination = destinationOf(I))
    return isAliased(Types.of(*S.In, Destination))
               ? !isUnneeded(S)
               : Types.of(*S.In, Destination).Origins != FromLocal;
  const LibraryFunction *Known = S.library();
  if (Known && (Known->allocates() || Known->K == LibraryFunction::Release))
    return !blockOf(S).Target || (Graph.node(blockOf(S).Target).Flags & Outlives);
  return S.role() == Role::Ruled || (isa<CallBase, LoadInst>(I) && I.mayHaveSideEffects() &&
                                     S.role() != Role::Body && S.role() != Role::Harmless);
}

bool Overwrites::isUnneeded(Site Write) const { return isUnneeded(Types.destinationAt(Write)); }

bool Overwrites::isUnneeded(Slot Pointer) const {
  // The request vouches that nothing else leads to an argument's own memory, but not to more.
  const Instance &Root = Tree.root();
  auto IsArgument = [&](const Value *V) {
    return V && Types.of(Root, V).Target.Node == Pointer.Target.Node;
  };
  return (Pointer.Origins & ~(FromAliased | ViaAnything)) == FromUnneeded &&
         any_of(Root.Code.Parameters, IsArgument) && !Nodes[Pointer.Target.Node].Read &&
         !(Graph.node(Pointer.Target).Flags & (Escaped | Clobbered | Ruled));
}

} // namespace kinase
