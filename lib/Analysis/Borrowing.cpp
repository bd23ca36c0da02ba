// 1. Look for writes through pointers that have no shadow. Most programs have none, and are done.
// 2. Find the nodes that can't be borrowed, and see if any other may give an active float back.
// 3. Search for active floats again, as if all other nodes had shadows. Memory from outside may go
//    by several names, so what is read there after an active float was written counts as varied.
// 4. List the accesses to the nodes that such floats pass through.
#include "Analysis/Borrowing.h"

#include "Analysis/LostDerivatives.h"
#include "NormalForm/PrivateCopy.h"
#include "NormalForm/TypeTags.h"

#include "llvm/IR/Module.h"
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

static bool hasUnionOfDoubles(const Module &M) {
  return any_of(M.getIdentifiedStructTypes(), [](const StructType *Ty) {
    return isUnion(Ty) && any_of(Ty->elements(), [](Type *Member) {
             while (Member->isAggregateType() && Member->getNumContainedTypes() > 0)
               Member = Member->getContainedType(0);
             return Member->isDoubleTy();
           });
  });
}

/// The rule of a call that can be run on twins instead of its operands. Otherwise null.
static const CallRule *measuringRuleAt(const CallTree &Tree, Site S) {
  if (!S.effects() || S.In->InTeam || S.In->UnderRule)
    return nullptr;
  const auto &Call = cast<CallBase>(S.instruction());
  const CallRule *Rule =
      Tree.registry().ruleFor(originalSymbol(*Call.getCalledFunction()), Tree.config().M);
  return Rule->knowsExtents(Call) ? Rule : nullptr;
}

namespace {
/// What one instruction reads, or writes, through one pointer.
struct Touch {
  Site At;
  Slot Pointer;
  bool Writes;
  SmallVector<ActivityAnalysis::Vertex, 2> Places = {};
  /// Whether what is written is varied, or what is read is useful.
  bool Matters = false;
  /// Whether a derivative is lost if the pointer that is written through has no shadow.
  bool Loses = false;

  unsigned node() const { return Pointer.Target.Node; }
};

class Borrower : ActivityClient {
public:
  explicit Borrower(const ActivityAnalysis &Activity)
      : ActivityClient(Activity), Unfit(Graph.nodeCount()), Unshadowed(Graph.nodeCount()),
        Held(Graph.reachableFrom(Types.globalNodes())), Named(Graph.nodeCount()) {}
  BorrowingPlan plan();

private:
  bool isMixed(Slot Pointer) const { return Graph.node(Pointer.Target).Flags & Visible; }
  bool mayHaveShadow(Slot Pointer) const {
    return isMixed(Pointer) && (Pointer.Origins & FromShadowed);
  }
  bool isFit(Slot Pointer) const {
    return Pointer.Target && !Unfit[Pointer.Target.Node] &&
           (Pointer.Origins & (isMixed(Pointer) ? FromForeign : FromLocal | FromForeign));
  }
  bool lacksShadow(Slot Pointer) const {
    return (Pointer.Origins & FromForeign) || Unshadowed[Pointer.Target.Node];
  }
  /// Whether a pointer to another node may lead to the same floats.
  bool hasOtherNames(Slot Pointer) const {
    return (Pointer.Origins & FromAliased) && !isMixed(Pointer) &&
           ((Pointer.Origins & FromForeign) || Named[Pointer.Target.Node]);
  }
  bool expectsNoShadow(Slot Pointer) const;
  bool mayNeedTwins(Site S) const;
  void findUnshadowed();
  void findNamed();
  void findTouches(Site S, const LostDerivatives &Lost);
  bool mixesWidths(Address A, uint64_t Size) const;
  std::optional<FloatPlaces> placesOfValue(Site S, Address A, const Value &V) const;
  std::optional<FloatPlaces> placesOfBytes(Address A, Address Other, uint64_t Size,
                                           bool IsCopy) const;
  std::optional<FloatPlaces> placesOf(Site S, Address A) const;
  void exclude(Site S);
  EdgeList edgesIfShadowed() const;
  void findUnfit();
  std::optional<uint64_t> findFirstWrite() const;
  BitVector findActive(uint64_t FirstWrite) const;
  BitVector findBorrowed(uint64_t FirstWrite) const;
  BorrowedAccess describe(Site S, const BitVector &Nodes) const;

  /// By node: it can't be borrowed; its own shadow does not serve; a global leads to it; it holds a
  /// global that other pointers may lead to.
  BitVector Unfit, Unshadowed, Held, Named;
  /// By vertex: it may be varied once shadows are borrowed, other names aside.
  BitVector MayVary;
  bool HasUnions = false;
  std::vector<Touch> Touches;
};
} // namespace

/// A pointer that is suspect only because unseen code might have changed it nearly always has a
/// shadow, and a test of that at run time is cheaper than twins.
bool Borrower::expectsNoShadow(Slot Pointer) const {
  if (!Pointer.Target || !lacksShadow(Pointer))
    return false;
  unsigned Id = Pointer.Target.Node;
  return !(Pointer.Origins & FromShadowed) || (Pointer.Origins & ViaConstantParameter) ||
         (!(Pointer.Origins & FromCaller) &&
          (Unshadowed[Id] || Held[Id] || (Graph.node({Id}).Flags & Borrowed)));
}

bool Borrower::mayNeedTwins(Site S) const {
  return expectsNoShadow(Types.destinationAt(S)) ||
         any_of(Types.accessesOf(S), [&](const TypeAnalysis::Access &A) {
           return A.Does.Writes && expectsNoShadow(A.Pointer);
         });
}

void Borrower::findTouches(Site S, const LostDerivatives &Lost) {
  unsigned Self = Activity.vertexOf(S);
  for (const TypeAnalysis::Access &A : Types.accessesOf(S)) {
    if (!A.Pointer.Target || !A.Does.mayHoldFloats())
      continue;
    if (A.Does.Reads)
      Touches.push_back({S, A.Pointer, false, Activity.placesOf(A), Activity.isUseful(Self)});
    if (A.Does.Writes)
      Touches.push_back({S, A.Pointer, true, Activity.placesOf(A), Activity.isVaried(Self),
                         Lost.isLostIfConstant(S, A)});
  }
  Touch Read = {S, Types.sourceAt(S), false};
  Touch Write = {S, Types.destinationAt(S), true};
  Activity.forEachMove(S, [&](unsigned From, unsigned To) {
    Read.Places.push_back(From);
    Read.Matters |= Activity.isUseful(To);
    Write.Places.push_back(To);
    Write.Matters |= Activity.isVaried(From);
  });
  Write.Loses = Write.Pointer.Target && Lost.isLostIfConstant(S);
  for (Touch *Each : {&Read, &Write})
    if (Each->Pointer.Target)
      Touches.push_back(std::move(*Each));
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
  SmallVector<unsigned> Common, Thrown;
  for (auto [Global, A] : Types.globals())
    if (!Global->isThreadLocal() && Activity.isShadowed(A))
      Common.push_back(A.Node);
  for (Site S : Tree.sites()) {
    Address Block = S.library() && S.library()->allocates()
                        ? Types.of(*S.In, &S.instruction()).Target
                        : Address();
    if (Block && S.library()->K == LibraryFunction::AllocateThrown)
      Thrown.push_back(Block.Node);
    // The next request would not find the shadow of a block that a global keeps, and so not free
    // it.
    else if (Block && Held[Block.Node] && Tree.config().M == Mode::Forward)
      Unshadowed.set(Block.Node);
  }
  // A handler can recall the shadows of only the latest exceptions.
  Unshadowed |= Graph.reachableFrom(Thrown);
  // A lock lets threads take turns at a global, but would not protect its one hidden shadow.
  if (!Common.empty() &&
      callsAnyOf(Tree, {"mutex_lock", "mutex_trylock", "mutex4lock", "rwlock_wrlock", "spin_lock",
                        "mtx_lock", "omp_set_lock", "kmpc_critical"}))
    Unshadowed |= Graph.reachableFrom(Common);
}

void Borrower::findNamed() {
  for (auto [Global, A] : Types.globals())
    if (GlobalStatus Status; GlobalStatus::analyzeGlobal(Global, Status))
      Named.set(A.Node);
}

/// Each type of float has a table of its own, so bytes that are moved must be of one type.
bool Borrower::mixesWidths(Address A, uint64_t Size) const {
  PlacedCells Floats = Graph.cellsAt(A, Size, AnyFloat);
  return !Floats.empty() && Floats.front().F != Floats.back().F;
}

/// For a load or a store. Nothing if it can't have a twin, and no places if it needs none.
std::optional<FloatPlaces> Borrower::placesOfValue(Site S, Address A, const Value &V) const {
  uint64_t Size = Types.dataLayout().getTypeStoreSize(V.getType());
  Facets Holds = Types.of(*S.In, &V).Holds;
  if (Type *FloatTy = V.getType()->getScalarType(); FloatTy->isFloatingPointTy()) {
    // A union, or a pair of floats, may be moved as a double.
    bool MayBeDisguised =
        !S.In->Code.Bits.isTyped(&V) ||
        (HasUnions && FloatTy->isDoubleTy() && isOnlyMoved(&V) && !isTaggedFloat(S.instruction()));
    if ((Holds & only(PointerFacet)) || (MayBeDisguised && mixesWidths(A, Size)))
      return std::nullopt;
    return FloatPlaces{{FloatTy}};
  }
  if (!Types.movesFloats(S) || (V.getType()->isPtrOrPtrVectorTy() && !(Holds & AnyFloat)) ||
      (!(Holds & AnyFloat) && Types.floatsBeneath(S, A, Size).empty()))
    return FloatPlaces();
  // An integer that is no piece of an active float needs only to clear the floats that it covers.
  if (unsigned Vertex = Activity.vertexOf(*S.In, &V);
      Size > 1 && Size < sizeOf(Double) && (Vertex == NoId || !MayVary[Vertex])) {
    bool MayClear = Size == sizeOf(Single) && !Graph.node(A).table(Single).Cells.empty();
    return MayClear ? FloatPlaces{{Type::getFloatTy(V.getContext())}} : FloatPlaces();
  }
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
    for (auto [At, Bytes] : Types.copiedCells(A, Other, Size, F)) {
      Fits &= At.Offset >= 0 && At.Offset % sizeOf(F) == 0 && At.Stride % sizeOf(F) == 0 &&
              Bytes == sizeOf(F);
      Places.push_back({typeOf(F, Tree.root().Code.F.getContext()),
                        static_cast<uint64_t>(At.Offset), At.Stride});
    }
  if (!IsCopy)
    return Fits ? std::optional(Places) : std::nullopt;
  for (Facet F : AllFacets)
    if (F != IntegerFacet)
      for (auto [At, Bytes] : Types.copiedCells(A, Other, Size, F))
        for (const FloatPlace &P : Places) {
          auto Period = static_cast<int64_t>(std::gcd(At.Stride, P.Stride));
          int64_t Distance = residue(static_cast<int64_t>(P.Offset) - At.Offset, Period);
          Fits &= facetOf(P.Ty) == F || Distance < 0 || Distance >= static_cast<int64_t>(Bytes);
        }
  return Fits ? std::optional(Places) : std::nullopt;
}

std::optional<FloatPlaces> Borrower::placesOf(Site S, Address A) const {
  const Instruction &I = S.instruction();
  if (isa<LoadInst, StoreInst>(I))
    return placesOfValue(S, A, *(isa<LoadInst>(I) ? &I : storedBy(I)));
  if (const auto *Copy = dyn_cast<MemTransferInst>(&I)) {
    Address From = Types.of(*S.In, Copy->getRawSource()).Target;
    Address To = Types.of(*S.In, Copy->getRawDest()).Target;
    return placesOfBytes(A, From && From.Node != A.Node ? From : To, lengthOf(*Copy), true);
  }
  if (isa<CallBase>(I))
    return placesOfBytes(A, A, isa<MemSetInst>(I) ? lengthOf(cast<MemSetInst>(I)) : UnknownSize,
                         /*IsCopy=*/false);
  Type *Updated = I.getOperand(1)->getType();
  bool HasFloat = Updated->isFPOrFPVectorTy() ||
                  !Types.floatsBeneath(S, A, Types.dataLayout().getTypeStoreSize(Updated)).empty();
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
    if (A.Pointer.Target && A.Does.Writes && A.Does.mayHoldFloats() &&
        (!measuringRuleAt(Tree, S) || (isMixed(A.Pointer) && lacksShadow(A.Pointer))))
      Exclude(A.Pointer);
  if (const LibraryFunction *Known = S.library(); Known && Known->K == LibraryFunction::Input) {
    const auto &Call = cast<CallBase>(S.instruction());
    for (unsigned Index : seq(Call.arg_size()))
      if (is_contained({LibraryFunction::Parses, LibraryFunction::WritesBytes},
                       Known->useOf(Call, Index)))
        Exclude(Types.of(*S.In, Call.getArgOperand(Index)));
  }
  // The program means to lose the derivatives there.
  if (S.role() == Role::Detach)
    Exclude(Types.of(*S.In, &S.instruction()));
  bool IsApart = S.In->InTeam || S.In->UnderRule;
  Slot From = Types.sourceAt(S), To = Types.of(*S.In, writtenBy(S));
  for (Slot Accessed : {To, IsApart ? From : Slot()}) {
    if (!isFit(Accessed))
      continue;
    std::optional<FloatPlaces> Places = placesOf(S, Accessed.Target);
    // A copy between twins would miss the derivatives that either end has in a shadow.
    bool JoinsMixed = isFit(From) && (mayHaveShadow(From) || mayHaveShadow(Accessed));
    if (!Places || (!Places->empty() && (IsApart || JoinsMixed)))
      Exclude(Accessed);
  }
}

/// The ways of derivatives, if each place that can be borrowed is one with its ghost.
EdgeList Borrower::edgesIfShadowed() const {
  EdgeList Edges = Activity.edges();
  append_range(Edges, Activity.constantEdges());
  for (const Touch &T : Touches)
    for (unsigned Place : isFit(T.Pointer) ? ArrayRef(T.Places) : ArrayRef<unsigned>()) {
      Edges.emplace_back(Place, Activity.ghostOf(Place));
      Edges.emplace_back(Activity.ghostOf(Place), Place);
    }
  return Edges;
}

static bool mayThrowUnseen(Site S) {
  return S.role() == Role::Unknown && isa<CallBase>(S.instruction()) &&
         !cast<CallBase>(S.instruction()).doesNotThrow();
}

void Borrower::findUnfit() {
  BitVector Expected(Graph.nodeCount());
  for (const Touch &T : Touches)
    if (T.Writes && expectsNoShadow(T.Pointer))
      Expected.set(T.node());
  for (unsigned Id : seq(Graph.nodeCount())) {
    uint8_t Flags = Graph.node({Id}).Flags;
    Unfit[Id] = (Flags & Ruled) || ((Flags & Visible) && !Expected[Id]) ||
                !Graph.cellsOf({Id}, only(Half) | only(BFloat) | only(Quad)).empty();
  }
  for (auto [Global, A] : Types.globals())
    if (Tree.registry().InactiveGlobals.contains(Global))
      Unfit.set(A.Node);
  // Unseen code may throw a new object where a handler has changed an old one.
  if (Address Caught = Types.caught(); Caught && any_of(Tree.sites(), mayThrowUnseen))
    for (const Touch &T : Touches)
      if (T.Writes && T.Matters && T.node() == Caught.Node && (T.Pointer.Origins & FromForeign))
        Unfit.set(Caught.Node);
  MayVary = reachable(Activity.varied(), edgesIfShadowed());
  for (Site S : Tree.sites())
    exclude(S);
}

/// The position from which memory without a shadow may hold active floats. Nothing if none of them
/// can be read back.
std::optional<uint64_t> Borrower::findFirstWrite() const {
  uint64_t LastRead = 0, First = std::numeric_limits<uint64_t>::max();
  for (const Touch &T : Touches)
    if (!T.Writes && T.Matters && hasOtherNames(T.Pointer))
      LastRead = std::max(LastRead, T.At.span().Last);
  bool IsReadBack = false;
  for (const Touch &T : Touches) {
    if (!T.Writes || !isFit(T.Pointer) || !expectsNoShadow(T.Pointer))
      continue;
    if (T.Matters || T.Loses)
      First = std::min(First, T.At.span().First);
    bool MayBeAliased = hasOtherNames(T.Pointer) && LastRead > T.At.span().First;
    IsReadBack |= T.Loses || (T.Matters && (Unshadowed[T.node()] || MayBeAliased));
  }
  return IsReadBack ? std::optional(First) : std::nullopt;
}

/// The vertices that are active once constant memory passes derivatives on.
BitVector Borrower::findActive(uint64_t FirstWrite) const {
  EdgeList Edges = edgesIfShadowed();
  BitVector Varied = Activity.varied(), Useful = Activity.outputs();
  for (const Touch &T : Touches)
    for (unsigned Place : isFit(T.Pointer) ? ArrayRef(T.Places) : ArrayRef<unsigned>()) {
      if (!T.Writes && hasOtherNames(T.Pointer) && T.At.span().Last > FirstWrite)
        Varied.set(Place);
      if (T.Writes && (hasOtherNames(T.Pointer) || Unshadowed[T.node()]))
        Useful.set(Place);
    }
  BitVector Active = reachable(std::move(Varied), Edges);
  return Active &= reaching(std::move(Useful), std::move(Edges));
}

BitVector Borrower::findBorrowed(uint64_t FirstWrite) const {
  BitVector Active = findActive(FirstWrite), Nodes(Graph.nodeCount());
  for (const Touch &T : Touches) {
    if (!isFit(T.Pointer) || !(lacksShadow(T.Pointer) || hasOtherNames(T.Pointer)))
      continue;
    // A constant that is written under one name clears the derivative under all.
    if ((T.Writes && hasOtherNames(T.Pointer)) ||
        any_of(T.Places, [&](unsigned Place) { return Active[Place]; }))
      Nodes.set(T.node());
  }
  return Nodes;
}

/// It has no places if the instruction needs no twins.
BorrowedAccess Borrower::describe(Site S, const BitVector &Nodes) const {
  auto IsBorrowed = [&](Slot Pointer) { return isFit(Pointer) && Nodes[Pointer.Target.Node]; };
  BorrowedAccess Access = {&S.instruction()};
  if ((Access.Rule = measuringRuleAt(Tree, S)))
    for (const TypeAnalysis::Access &A : Types.accessesOf(S))
      if (A.Does.mayHoldFloats() && IsBorrowed(A.Pointer) && !mayHaveShadow(A.Pointer)) {
        Access.Places.push_back({A.Does.Element});
        Access.Arguments.push_back(A.Argument);
      }
  Slot From = Types.sourceAt(S), To = Types.of(*S.In, writtenBy(S));
  Access.Reads = IsBorrowed(From);
  Access.Writes = IsBorrowed(To);
  Access.IsMixed = Access.Reads && mayHaveShadow(From);
  if (Access.Reads || Access.Writes)
    Access.Places = placesOf(S, Access.Writes ? To.Target : From.Target).value_or(FloatPlaces());
  return Access;
}

BorrowingPlan Borrower::plan() {
  auto Sites = make_filter_range(Tree.sites(), [](Site S) { return !S.In->UnderRule; });
  findUnshadowed();
  if (none_of(Sites, [&](Site S) { return mayNeedTwins(S); }))
    return {};
  LostDerivatives Lost(Activity);
  for (Site S : Sites)
    findTouches(S, Lost);
  HasUnions = hasUnionOfDoubles(*Tree.root().Code.F.getParent());
  findNamed();
  findUnfit();
  std::optional<uint64_t> FirstWrite = findFirstWrite();
  if (!FirstWrite)
    return {};
  BitVector Nodes = findBorrowed(*FirstWrite);
  BorrowingPlan Plan;
  for (Site S : Sites)
    if (BorrowedAccess Access = describe(S, Nodes); !Access.Places.empty())
      Plan[S.In->Id].push_back(std::move(Access));
  return Plan;
}

BorrowingPlan planBorrowing(const ActivityAnalysis &Activity) { return Borrower(Activity).plan(); }

} // namespace kinase
