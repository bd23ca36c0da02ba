// 1. Find the writes that need the table. Most programs have none, and are done.
// 2. Find the nodes that can't be borrowed.
// 3. Search for active floats again, as if all other nodes had shadows. Memory from outside may go
//    by several names, so what is read there after an active float was written counts as varied.
// 4. List the accesses to the nodes that such floats pass through.
#include "Analysis/Borrowing.h"

#include "Analysis/LostDerivatives.h"

#include "llvm/Transforms/Utils/GlobalStatus.h"

#include <numeric>

using namespace llvm;

namespace kinase {

using FloatPlaces = SmallVector<FloatPlace, 1>;

static bool isClearedBlock(Site S) {
  return S.library() && S.library()->allocates() && S.library()->Second != LibraryFunction::None;
}

/// The pointer that an instruction writes through, or null.
static const Value *writtenBy(Site S) {
  return isClearedBlock(S) ? &S.instruction() : destinationOf(S.instruction());
}

namespace {
class Borrower {
public:
  explicit Borrower(const ActivityAnalysis &Activity)
      : Activity(Activity), Types(Activity.types()), Graph(Types.graph()), Unfit(Graph.nodeCount()),
        Unshadowed(Graph.nodeCount()), Named(Graph.nodeCount()) {}
  BorrowingPlan plan();

private:
  Slot slotOf(Site S, const Value *Pointer) const {
    return Pointer ? Types.of(*S.In, Pointer) : Slot();
  }
  bool isFit(Slot Pointer) const {
    return Pointer.Target && (Pointer.Origins & (FromLocal | FromForeign)) &&
           !Unfit[Pointer.Target.Node];
  }
  bool lacksShadow(Slot Pointer) const {
    return (Pointer.Origins & FromForeign) || (Pointer.Target && Unshadowed[Pointer.Target.Node]);
  }
  /// Whether a pointer to another node may lead to the same floats.
  bool hasOtherNames(Slot Pointer) const {
    return Pointer.Target && (Pointer.Origins & FromAliased) &&
           ((Pointer.Origins & FromForeign) || Named[Pointer.Target.Node]);
  }
  bool writesVariedFloat(Site S) const;
  bool isNeeded(ArrayRef<Site> Writes) const;
  BitVector withPointees(BitVector Nodes) const;
  void findUnshadowed();
  void findNamed();
  bool hasFloatBeneath(Site S, Address A, uint64_t Size) const;
  bool mixesWidths(unsigned Id) const;
  std::optional<FloatPlaces> placesOfValue(Site S, Address A, const Value &V) const;
  std::optional<FloatPlaces> placesOfBytes(Address A, Address Other, uint64_t Size,
                                           bool IsCopy) const;
  std::optional<FloatPlaces> placesOf(Site S, Address A) const;
  void exclude(Site S);
  BitVector findActive(ArrayRef<Site> Accesses, uint64_t FirstWrite) const;
  BitVector findBorrowed(ArrayRef<Site> Accesses, uint64_t FirstWrite) const;

  const ActivityAnalysis &Activity;
  const TypeAnalysis &Types;
  const MemoryGraph &Graph;
  /// By node: it can't be borrowed; its own shadow does not serve; it holds a global that other
  /// pointers may lead to.
  BitVector Unfit, Unshadowed, Named;
};
} // namespace

bool Borrower::writesVariedFloat(Site S) const {
  bool Varied = false;
  Activity.forEachMove(S, [&](unsigned From, unsigned) { Varied |= Activity.isVaried(From); });
  return Varied;
}

/// `Writes` are those through pointers that may have no shadow.
bool Borrower::isNeeded(ArrayRef<Site> Writes) const {
  LostDerivatives Lost(Activity);
  uint64_t LastRead = 0;
  for (Site S : Types.tree().sites())
    if (!S.In->UnderRule && hasOtherNames(slotOf(S, sourceOf(S.instruction()))))
      Activity.forEachMove(S, [&](unsigned, unsigned To) {
        if (Activity.isUseful(To))
          LastRead = std::max(LastRead, S.span().Last);
      });
  return any_of(Writes, [&](Site S) {
    Slot To = slotOf(S, destinationOf(S.instruction()));
    if (Unshadowed[To.Target.Node] || (hasOtherNames(To) && LastRead > S.span().First))
      if (writesVariedFloat(S))
        return true;
    return Lost.isLostIfConstant(S);
  });
}

BitVector Borrower::withPointees(BitVector Nodes) const {
  EdgeList Pointees;
  for (unsigned Id : seq(Nodes.any() ? Graph.nodeCount() : 0))
    Graph.forEachPointee(Id, [&](unsigned Pointee) { Pointees.emplace_back(Id, Pointee); });
  return reachable(std::move(Nodes), Pointees);
}

/// Whether the request calls a function whose symbol has one of these parts.
static bool callsAnyOf(const CallTree &Tree, ArrayRef<StringRef> Parts) {
  return any_of(Tree.sites(), [&](Site S) {
    const auto *Call = dyn_cast<CallBase>(&S.instruction());
    return Call && !isa<IntrinsicInst>(Call) && any_of(Parts, [&](StringRef Part) {
             return Call->getCalledOperand()->getName().contains(Part);
           });
  });
}

void Borrower::findUnshadowed() {
  const CallTree &Tree = Types.tree();
  BitVector Held(Graph.nodeCount()), Common(Graph.nodeCount()), Thrown(Graph.nodeCount());
  for (auto [Global, A] : Types.globals()) {
    Held.set(Graph.resolve(A).Node);
    if (!Global->isThreadLocal() && Activity.isShadowed(A))
      Common.set(Graph.resolve(A).Node);
  }
  Held = withPointees(std::move(Held));
  for (Site S : Tree.sites()) {
    Address Block =
        S.library() && S.library()->allocates() ? slotOf(S, &S.instruction()).Target : Address();
    if (Block && S.library()->K == LibraryFunction::AllocateThrown)
      Thrown.set(Block.Node);
    // The next request would not find the shadow of a block that a global keeps, and so not free
    // it.
    else if (Block && Held[Block.Node] && Tree.question().M == Mode::Forward)
      Unshadowed.set(Block.Node);
  }
  // A handler can recall only the latest exceptions, and an `exception_ptr` may keep any.
  if (Thrown.any() && callsAnyOf(Tree, {"rethrow_exception"}))
    Unshadowed |= withPointees(std::move(Thrown));
  // A lock lets threads take turns at a global, but would not guard its one hidden shadow.
  if (Common.any() &&
      callsAnyOf(Tree, {"mutex_lock", "mutex_trylock", "mutex4lock", "rwlock_wrlock", "spin_lock",
                        "mtx_lock", "omp_set_lock", "kmpc_critical"}))
    Unshadowed |= withPointees(std::move(Common));
}

void Borrower::findNamed() {
  for (auto [Global, A] : Types.globals())
    if (GlobalStatus Status; GlobalStatus::analyzeGlobal(Global, Status))
      Named.set(Graph.resolve(A).Node);
}

bool Borrower::hasFloatBeneath(Site S, Address A, uint64_t Size) const {
  bool Found = false;
  Types.forEachFloatBeneath(S, A, Size, [&](const Cell &, int64_t) { Found = true; });
  return Found;
}

/// Each type of float has a table of its own, so no place may be written as one type and read as
/// another.
bool Borrower::mixesWidths(unsigned Id) const {
  bool Mixes = false;
  for (Facet F : FloatFacets) {
    const Node::Table &Own = Graph.node({Id}).table(F);
    for (const auto &[Offset, C] : Own.Cells)
      for (Facet Other : FloatFacets)
        if (Other != F)
          Graph.forEachCell({Id, Offset, Own.Modulus}, C.Size, Other,
                            [&](const Cell &, int64_t, uint64_t) { Mixes = true; });
    Mixes |= !Own.Cells.empty() && !is_contained({Single, Double, X87}, F);
  }
  return Mixes;
}

/// For a load or a store. Nothing if it can't have a twin, and no places if it needs none.
std::optional<FloatPlaces> Borrower::placesOfValue(Site S, Address A, const Value &V) const {
  uint64_t Size = Types.dataLayout().getTypeStoreSize(V.getType());
  if (V.getType()->isFPOrFPVectorTy() && !(Types.of(*S.In, &V).Holds & only(PointerFacet)))
    return FloatPlaces{{V.getType()->getScalarType()}};
  Facets Holds = Types.of(*S.In, &V).Holds;
  if (!Types.movesFloats(S) || (V.getType()->isPtrOrPtrVectorTy() && !(Holds & AnyFloat)) ||
      (!(Holds & AnyFloat) && !hasFloatBeneath(S, A, Size)))
    return FloatPlaces();
  if (!V.getType()->isIntOrIntVectorTy() || (Holds & only(PointerFacet)))
    return std::nullopt;
  std::optional<FloatPlaces> Places = placesOfBytes(A, A, Size, /*IsCopy=*/false);
  if (!Places || Places->empty())
    return Places;
  Type *Ty = Places->front().Ty;
  if (Size % sizeOf(facetOf(Ty)) != 0 || facetOf(Ty) == X87 ||
      any_of(*Places, [&](const FloatPlace &P) { return P.Ty != Ty; }))
    return std::nullopt;
  return FloatPlaces{{Ty}};
}

std::optional<FloatPlaces> Borrower::placesOfBytes(Address A, Address Other, uint64_t Size,
                                                   bool IsCopy) const {
  FloatPlaces Places;
  bool Fits = true;
  for (Facet F : FloatFacets)
    Types.forEachCopied(A, Other, Size, F, [&](Address At, uint64_t Bytes) {
      Fits &= At.Offset >= 0 && At.Offset % sizeOf(F) == 0 && At.Stride % sizeOf(F) == 0 &&
              Bytes == sizeOf(F);
      Places.push_back({typeOf(F, Types.tree().question().F->getContext()),
                        static_cast<uint64_t>(At.Offset), At.Stride});
    });
  if (IsCopy)
    Types.forEachCopied(A, Other, Size, PointerFacet, [&](Address At, uint64_t Bytes) {
      for (const FloatPlace &P : Places) {
        auto Period = static_cast<int64_t>(std::gcd(At.Stride, P.Stride));
        int64_t Distance = residue(static_cast<int64_t>(P.Offset) - At.Offset, Period);
        Fits &= Distance < 0 || Distance >= static_cast<int64_t>(Bytes);
      }
    });
  return Fits ? std::optional(Places) : std::nullopt;
}

std::optional<FloatPlaces> Borrower::placesOf(Site S, Address A) const {
  const Instruction &I = S.instruction();
  if (isa<LoadInst, StoreInst>(I))
    return placesOfValue(S, A, *(isa<LoadInst>(I) ? &I : storedBy(I)));
  if (const auto *Copy = dyn_cast<MemTransferInst>(&I)) {
    Address From = slotOf(S, Copy->getRawSource()).Target;
    Address To = slotOf(S, Copy->getRawDest()).Target;
    return placesOfBytes(A, From && From.Node != A.Node ? From : To, lengthOf(*Copy), true);
  }
  if (isa<CallBase>(I))
    return placesOfBytes(A, A, isa<MemSetInst>(I) ? lengthOf(cast<MemSetInst>(I)) : UnknownSize,
                         /*IsCopy=*/false);
  Type *Updated = I.getOperand(1)->getType();
  bool HasFloat = Updated->isFPOrFPVectorTy() ||
                  hasFloatBeneath(S, A, Types.dataLayout().getTypeStoreSize(Updated));
  return HasFloat ? std::nullopt : std::optional(FloatPlaces());
}

/// Rules out the nodes whose floats this instruction may change without a twin. Threads can't
/// share the table, so they can't read them either.
void Borrower::exclude(Site S) {
  auto Exclude = [&](Slot Pointer) {
    if (Pointer.Target)
      Unfit.set(Pointer.Target.Node);
  };
  for (const TypeAnalysis::Access &A : Types.accessesOf(S))
    if (A.Does.Writes && A.Does.mayHoldFloats())
      Exclude(A.Pointer);
  if (const LibraryFunction *Known = S.library(); Known && Known->K == LibraryFunction::Input) {
    const auto &Call = cast<CallBase>(S.instruction());
    for (unsigned Index : seq(Call.arg_size()))
      if (is_contained({LibraryFunction::Parses, LibraryFunction::WritesBytes},
                       Known->useOf(Call, Index)))
        Exclude(slotOf(S, Call.getArgOperand(Index)));
  }
  bool IsApart = S.In->InTeam || S.In->UnderRule;
  for (const Value *Pointer : {writtenBy(S), IsApart ? sourceOf(S.instruction()) : nullptr}) {
    Slot Accessed = slotOf(S, Pointer);
    if (!Accessed.Target)
      continue;
    std::optional<FloatPlaces> Places = placesOf(S, Accessed.Target);
    if (!Places || (!Places->empty() && (IsApart || (Accessed.Origins & FromDetached))))
      Exclude(Accessed);
  }
}

/// The vertices that are active once constant memory passes derivatives on.
BitVector Borrower::findActive(ArrayRef<Site> Accesses, uint64_t FirstWrite) const {
  EdgeList Edges = Activity.edges();
  append_range(Edges, Activity.constantEdges());
  BitVector Varied(Activity.vertexCount()), Useful = Activity.outputs();
  for (unsigned V : seq(Activity.vertexCount()))
    Varied[V] = Activity.isVaried(V);
  for (Site S : Accesses) {
    Slot From = slotOf(S, sourceOf(S.instruction()));
    Slot To = slotOf(S, destinationOf(S.instruction()));
    auto Join = [&](unsigned Place) {
      Edges.emplace_back(Place, Activity.ghostOf(Place));
      Edges.emplace_back(Activity.ghostOf(Place), Place);
    };
    Activity.forEachMove(S, [&](unsigned Source, unsigned Sink) {
      if (isFit(From))
        Join(Source);
      if (isFit(To))
        Join(Sink);
      if (isFit(From) && hasOtherNames(From) && S.span().Last > FirstWrite)
        Varied.set(Source);
      if (isFit(To) && (hasOtherNames(To) || Unshadowed[To.Target.Node]))
        Useful.set(Sink);
    });
  }
  BitVector Active = reachable(std::move(Varied), Edges);
  return Active &= reaching(std::move(Useful), std::move(Edges));
}

BitVector Borrower::findBorrowed(ArrayRef<Site> Accesses, uint64_t FirstWrite) const {
  BitVector Active = findActive(Accesses, FirstWrite), Borrowed(Graph.nodeCount());
  for (Site S : Accesses) {
    Slot From = slotOf(S, sourceOf(S.instruction()));
    Slot To = slotOf(S, destinationOf(S.instruction()));
    Activity.forEachMove(S, [&](unsigned Source, unsigned Sink) {
      if (isFit(From) && (lacksShadow(From) || hasOtherNames(From)) && Active[Source])
        Borrowed.set(From.Target.Node);
      if (isFit(To) && lacksShadow(To) && Active[Sink])
        Borrowed.set(To.Target.Node);
    });
    // A constant that is written under one name clears the derivative under all.
    if (isFit(To) && hasOtherNames(To))
      Borrowed.set(To.Target.Node);
  }
  return Borrowed;
}

BorrowingPlan Borrower::plan() {
  findUnshadowed();
  SmallVector<Site> Accesses, Writes;
  for (Site S : Types.tree().sites()) {
    if (S.In->UnderRule || (!sourceOf(S.instruction()) && !writtenBy(S)))
      continue;
    Accesses.push_back(S);
    if (Slot To = slotOf(S, destinationOf(S.instruction())); To.Target && lacksShadow(To))
      Writes.push_back(S);
  }
  if (Writes.empty())
    return {};
  findNamed();
  for (unsigned Id : seq(Graph.nodeCount()))
    Unfit[Id] = (Graph.node({Id}).Flags & (Visible | Ruled)) || mixesWidths(Id);
  for (Site S : Types.tree().sites())
    exclude(S);
  erase_if(Writes, [&](Site S) { return !isFit(slotOf(S, destinationOf(S.instruction()))); });
  if (!isNeeded(Writes))
    return {};

  uint64_t FirstWrite = std::numeric_limits<uint64_t>::max();
  for (Site S : Writes)
    if (writesVariedFloat(S))
      FirstWrite = std::min(FirstWrite, S.span().First);
  BitVector Borrowed = findBorrowed(Accesses, FirstWrite);
  BorrowingPlan Plan;
  for (Site S : Accesses) {
    Slot From = slotOf(S, sourceOf(S.instruction())), To = slotOf(S, writtenBy(S));
    bool Reads = isFit(From) && Borrowed[From.Target.Node];
    bool Fills = isFit(To) && Borrowed[To.Target.Node];
    if (!Reads && !Fills)
      continue;
    if (std::optional<FloatPlaces> Places = placesOf(S, Fills ? To.Target : From.Target);
        Places && !Places->empty())
      Plan[S.In->Id].push_back({&S.instruction(), Reads, Fills, std::move(*Places)});
  }
  return Plan;
}

BorrowingPlan planBorrowing(const ActivityAnalysis &Activity) { return Borrower(Activity).plan(); }

} // namespace kinase
