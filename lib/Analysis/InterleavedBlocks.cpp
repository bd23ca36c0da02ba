#include "Analysis/InterleavedBlocks.h"

#include "Analysis/Layouts.h"
#include "Core/Intrinsics.h"
#include "Support/Compat.h"
#include "Support/Marks.h"

#include "llvm/IR/Module.h"
#include "llvm/TargetParser/Triple.h"

using namespace llvm;

namespace kinase {

/// A tape that outlasts its request, and the threads of a team or a GPU, know only plain shadows.
static bool allowsInterleaving(const CallTree &Tree) {
  const Config &Q = Tree.config();
  return Q.Width > 1 && !Q.Split && Q.Threads == Concurrency::Serial &&
         !tripleOf(*Tree.root().Code.F.getParent()).isNVPTX() &&
         none_of(Tree.instances(), [](const Instance &In) { return In.InTeam; });
}

/// Whether it is a call to `free` or `operator delete`, whose arguments are all known.
static bool isPlainRelease(const Value &V) {
  const LibraryFunction *Known = findLibraryFunction(V);
  if (!Known || Known->K != LibraryFunction::Release)
    return false;
  StringRef Name = cast<CallBase>(V).getCalledOperand()->getName();
  return Name == "free" || Name.starts_with("_Zd");
}

static bool involvesTwins(const Instruction &I) {
  return marks::TwinWrite.isOn(I) || marks::TwinnedCopy.isOn(I) || marks::FallsBackOnTwins.isOn(I);
}

/// Whether the instruction may follow its pointers in ways that no other instruction shows.
static bool hidesAccesses(Site S) {
  const Instruction &I = S.instruction();
  if (S.In->UnderRule || isTrial(I) || involvesTwins(I))
    return true;
  if (S.role() == Role::Library)
    return S.library()->K != LibraryFunction::Allocate && !isPlainRelease(I);
  if (S.role() == Role::Body)
    return cast<CallBase>(I).hasByValArgument();
  return isa<CallBase>(I) && !is_contained({Role::Copy, Role::Fill, Role::Harmless}, S.role());
}

static bool startsAtFloat(Address A, Type *FloatTy) {
  uint64_t Size = sizeOf(facetOf(FloatTy));
  return residue(A.Offset, Size) == 0 && A.Stride % Size == 0;
}

Type *InterleavedBlocks::onlyFloatOf(unsigned Id) const {
  if (Graph.node({Id}).Flags || !Activity.isShadowed({Id}))
    return nullptr;
  Facets Held = 0;
  for (const Cell &C : Graph.cellsOf({Id}, AnyFacet))
    Held |= only(C.F);
  for (Facet F : {Single, Double})
    if (Held == only(F))
      return typeOf(F, Tree.root().Code.F.getContext());
  return nullptr;
}

bool InterleavedBlocks::writesWholeFloats(Site Write, Type *FloatTy) const {
  uint64_t Size = sizeOf(facetOf(FloatTy));
  return all_of(layoutOfWrite(Activity, Write).Runs, [&](const Run &R) {
    return R.K == Run::Float && R.FloatTy == FloatTy && !R.Shared && R.Offset % Size == 0 &&
           R.Stride % Size == 0 && (R.Size == Run::Unbounded || R.Size % Size == 0);
  });
}

/// For a load, store, copy or fill. A length that only the run tells may end inside a float, but
/// then nothing can write the rest, as that would start inside it.
bool InterleavedBlocks::accessesWholeFloats(Site S, Address A) const {
  const Instruction &I = S.instruction();
  Type *FloatTy = Floats[A.Node];
  if (I.isVolatile() || I.isAtomic() || !startsAtFloat(A, FloatTy))
    return false;
  const auto *Bulk = dyn_cast<MemIntrinsic>(&I);
  bool Fits =
      Bulk ? lengthOf(*Bulk) % sizeOf(facetOf(FloatTy)) == 0 : getLoadStoreType(&I) == FloatTy;
  return Fits && (isa<LoadInst>(I) || writesWholeFloats(S, FloatTy));
}

/// `Pointer` is an operand or a result of the instruction, and leads to `A`.
bool InterleavedBlocks::canScale(Site S, const Value *Pointer, Address A) const {
  const Instruction &I = S.instruction();
  if (Pointer->getType()->isVectorTy())
    return false;
  if (Pointer == sourceOf(I) || Pointer == destinationOf(I))
    return accessesWholeFloats(S, A);
  if (isa<AllocaInst>(I) || (S.library() && Pointer == &I))
    return Pointer == &I && startsAtFloat(A, Floats[A.Node]);
  if (isa<GetElementPtrInst>(I))
    return Pointer == &I || Pointer == I.getOperand(0);
  // A distance is a number of the primal's, and has no shadow.
  if (I.getOpcode() == Instruction::Sub)
    return Pointer != &I;
  return isa<LoadInst, StoreInst, PHINode, SelectInst, FreezeInst, ICmpInst, PtrToIntInst,
             IntToPtrInst, InsertValueInst, ExtractValueInst, ReturnInst, CallBase>(I);
}

void InterleavedBlocks::visit(Site S, SmallVectorImpl<unsigned> &Exposed) {
  Instruction &I = S.instruction();
  Values Involved = receivedLeaves(&I);
  for (Value *Operand : I.operands())
    if (!isa<BasicBlock, MetadataAsValue>(Operand))
      append_range(Involved, suppliedLeaves(Operand));
  bool Hides = hidesAccesses(S);
  for (const Value *V : Involved) {
    Slot Pointer = Types.of(*S.In, V);
    if (!Pointer.Target)
      continue;
    Type *&FloatTy = Floats[Pointer.Target.Node];
    if (Hides)
      Exposed.push_back(Pointer.Target.Node);
    else if (FloatTy && ((Pointer.Origins & ~FromLocal) || !canScale(S, V, Pointer.Target)))
      FloatTy = nullptr;
  }
}

InterleavedBlocks::InterleavedBlocks(const ActivityAnalysis &Activity) : ActivityClient(Activity) {
  if (!allowsInterleaving(Tree))
    return;
  Floats.resize(Graph.nodeCount());
  for (unsigned Id : Graph.nodes())
    Floats[Id] = onlyFloatOf(Id);
  SmallVector<unsigned> Exposed;
  for (Site S : Tree.sites())
    visit(S, Exposed);
  BitVector Seen = Graph.reachableFrom(Exposed);
  for (unsigned Id : Seen.set_bits())
    Floats[Id] = nullptr;
}

Type *InterleavedBlocks::of(const Instance &In, const Value *V) const {
  if (Floats.empty())
    return nullptr;
  Slot Pointer = Types.of(In, isPlainRelease(*V) ? cast<CallBase>(V)->getArgOperand(0) : V);
  return Activity.activityOf(Pointer) == Activity::Active ? Floats[Pointer.Target.Node] : nullptr;
}

} // namespace kinase
