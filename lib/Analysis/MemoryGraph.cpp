#include "Analysis/MemoryGraph.h"

#include "NormalForm/TypeTags.h"

#include "Analysis/Reachability.h"

#include <numeric>

using namespace llvm;

namespace kinase {

/// By facet.
static constexpr Type::TypeID FacetTypes[] = {
    Type::IntegerTyID, Type::PointerTyID, Type::HalfTyID,     Type::BFloatTyID,
    Type::FloatTyID,   Type::DoubleTyID,  Type::X86_FP80TyID, Type::FP128TyID};

Facet facetOf(const Type *Ty) {
  Ty = Ty->getScalarType();
  const Type::TypeID *Found =
      find(FacetTypes, Ty->isPPC_FP128Ty() ? Type::FP128TyID : Ty->getTypeID());
  return Found == std::end(FacetTypes) ? IntegerFacet : static_cast<Facet>(Found - FacetTypes);
}

Type *typeOf(Facet F, LLVMContext &Context) {
  if (F == IntegerFacet)
    return Type::getInt8Ty(Context);
  return F == PointerFacet ? PointerType::getUnqual(Context)
                           : Type::getPrimitiveType(Context, FacetTypes[F]);
}

uint64_t sizeOf(Facet F) {
  static constexpr uint64_t Sizes[] = {1, 8, 2, 2, 4, 8, 16, 16};
  return Sizes[F];
}

/// No cell is larger.
static constexpr int64_t LargestCell = 64;

Address Address::plus(int64_t Bytes, uint64_t Step) const {
  return {Node, static_cast<int64_t>(static_cast<uint64_t>(Offset) + Bytes),
          std::gcd(Stride, Step)};
}

const Node::Table &Node::table(Facet F) const {
  static const Table Empty;
  auto Found = Tables.find(F);
  return Found == Tables.end() ? Empty : Found->second;
}

MemoryGraph::MemoryGraph(unsigned SlotCount) : Slots(SlotCount), SlotLeaders(SlotCount) {
  std::iota(SlotLeaders.begin(), SlotLeaders.end(), 0);
}

Address MemoryGraph::createNode(uint8_t Flags) {
  NodeLeaders.push_back({static_cast<unsigned>(Nodes.size())});
  Nodes.emplace_back().Flags = Flags;
  return NodeLeaders.back();
}

unsigned MemoryGraph::createSlot(Slot Contents) {
  SlotLeaders.push_back(Slots.size());
  Slots.push_back(Contents);
  return SlotLeaders.back();
}

Address MemoryGraph::resolve(Address A) const {
  while (A && NodeLeaders[A.Node].Node != A.Node) {
    Address &Above = NodeLeaders[A.Node];
    Above = NodeLeaders[Above.Node].plus(Above.Offset);
    A = Above.plus(A.Offset, A.Stride);
  }
  return A;
}

unsigned MemoryGraph::slotLeader(unsigned Id) const {
  while (SlotLeaders[Id] != Id)
    Id = SlotLeaders[Id] = SlotLeaders[SlotLeaders[Id]];
  return Id;
}

Slot MemoryGraph::slot(unsigned Id) const {
  Slot S = Slots[slotLeader(Id)];
  S.Target = resolve(S.Target);
  return S;
}

void MemoryGraph::insert(Node::Table &Into, int64_t Offset, Cell C) {
  auto [Place, IsNew] = Into.Cells.try_emplace(residue(Offset, Into.Modulus), C);
  Place->second.Size = std::max(Place->second.Size, C.Size);
  if (!IsNew && C.F == PointerFacet)
    PendingSlots.emplace_back(Place->second.Id, C.Id);
}

void MemoryGraph::refold(Node::Table &T, uint64_t Stride) {
  uint64_t Modulus = std::gcd(T.Modulus, Stride);
  if (Modulus == T.Modulus)
    return;
  Version++;
  for (auto [Offset, C] : std::exchange(T, {Modulus, {}}).Cells)
    insert(T, Offset, C);
}

/// Makes two addresses in different nodes the same place.
void MemoryGraph::unify(Address A, Address B) {
  auto Weight = [&](Address X) {
    size_t Count = Nodes[X.Node].Declared.size();
    for (const auto &Entry : Nodes[X.Node].Tables)
      Count += Entry.second.Cells.size();
    return Count;
  };
  if (Weight(A) < Weight(B))
    std::swap(A, B);
  Version++;
  Address Start = Address{A.Node, A.Offset}.plus(-B.Offset);
  NodeLeaders[B.Node] = Start;
  Node Merged = std::exchange(Nodes[B.Node], Node());
  Nodes[A.Node].Flags |= Merged.Flags;
  for (const auto &[F, From] : Merged.Tables) {
    Node::Table &Into = Nodes[A.Node].Tables[F];
    refold(Into, From.Modulus);
    for (auto [Offset, C] : From.Cells)
      insert(Into, Start.plus(Offset).Offset, C);
  }
  for (const Declaration &D : Merged.Declared)
    declare(Start.plus(D.Offset, D.Stride), D.Ty);
}

void MemoryGraph::joinTarget(Address From, unsigned To) {
  From = resolve(From);
  Address Old = resolve(Slots[To].Target);
  if (!From)
    return;
  if (!Old) {
    Slots[To].Target = From;
    Version++;
    return;
  }
  uint64_t Stride = std::gcd(Old.Stride, From.Stride);
  if (Old.Node == From.Node)
    Stride = std::gcd(Stride, AbsoluteDifference(Old.Offset, From.Offset));
  else
    unify(Old, From);
  Version += Stride != Old.Stride;
  Slots[To].Target.Stride = Stride;
}

void MemoryGraph::mergePendingSlots() {
  while (!PendingSlots.empty()) {
    auto [First, Second] = PendingSlots.pop_back_val();
    unsigned Kept = slotLeader(First), Merged = slotLeader(Second);
    if (Kept == Merged)
      continue;
    SlotLeaders[Merged] = Kept;
    Slots[Kept].Origins |= Slots[Merged].Origins;
    joinTarget(Slots[Merged].Target, Kept);
  }
}

void MemoryGraph::flow(Slot From, unsigned To) {
  To = slotLeader(To);
  Slot &Into = Slots[To];
  Version += (From.Origins & ~Into.Origins) || (From.Holds & ~Into.Holds);
  Into.Origins |= From.Origins;
  Into.Holds |= From.Holds;
  joinTarget(From.Target, To);
  mergePendingSlots();
}

void MemoryGraph::addFlags(Address A, uint8_t Flags) {
  if (!A)
    return;
  uint8_t &Old = Nodes[resolve(A).Node].Flags;
  Version += (Flags & ~Old) != 0;
  Old |= Flags;
}

void MemoryGraph::declare(Address A, Type *Ty) {
  // The same types recur at ever new offsets in unrolled code, where they tell nothing new.
  constexpr size_t MostDeclarations = 64;
  A = resolve(A);
  Ty = withHalvesAsFloats(Ty);
  auto &Declared = Nodes[A.Node].Declared;
  Declaration New = {A.Offset, A.Stride, Ty};
  bool KnownType = any_of(Declared, [&](const Declaration &D) { return D.Ty == Ty; });
  if (is_contained(Declared, New) || (KnownType && Declared.size() >= MostDeclarations))
    return;
  Declared.push_back(New);
  Version++;
}

void MemoryGraph::fold(Address A, Facet F, uint64_t Stride) {
  refold(Nodes[resolve(A).Node].Tables[F], Stride);
  mergePendingSlots();
}

Cell MemoryGraph::touch(Address A, Facet F, uint64_t Size) {
  fold(A, F, A.Stride);
  A = resolve(A);
  Size = F == IntegerFacet ? std::min<uint64_t>(Size, LargestCell) : sizeOf(F);
  Node::Table &T = Nodes[A.Node].Tables[F];
  auto [Place, IsNew] = T.Cells.try_emplace(residue(A.Offset, T.Modulus), Cell{0, NoId, F});
  Cell &C = Place->second;
  if (IsNew && F == PointerFacet)
    C.Id = createSlot();
  else if (IsNew && F == IntegerFacet)
    C.Id = IntegerCells++;
  Version += C.Size < Size;
  C.Size = std::max(C.Size, Size);
  return C;
}

static void addCellsAt(const Node::Table &T, Address A, uint64_t Size, PlacedCells &Found) {
  uint64_t Period = std::gcd(T.Modulus, A.Stride);
  auto End = static_cast<int64_t>(Size);
  int64_t Start = residue(A.Offset, Period);
  bool Wraps = Period && (Period != T.Modulus || Start < LargestCell || Start + Size > Period);
  for (auto It = Wraps ? T.Cells.begin() : T.Cells.upper_bound(Start - LargestCell);
       It != T.Cells.end() && (Wraps || It->first - Start < End); ++It) {
    const Cell &C = It->second;
    int64_t Distance = residue(It->first - A.Offset, Period);
    if (Period && Distance + C.Size > Period)
      Distance -= static_cast<int64_t>(Period);
    // Byte offsets lose track of where elements start, so assume that the access starts at one.
    if (Period && Period < C.Size && C.F != IntegerFacet)
      Found.push_back({C, 0, C.Size});
    else if (Distance < End && Distance + static_cast<int64_t>(C.Size) > 0)
      Found.push_back({C, Distance, Period});
  }
}

PlacedCells MemoryGraph::cellsAt(Address A, uint64_t Size, Facets Wanted) const {
  PlacedCells Found;
  A = resolve(A);
  for (Facet F : AllFacets)
    if (A && (Wanted & only(F)))
      addCellsAt(Nodes[A.Node].table(F), A, Size, Found);
  return Found;
}

SmallVector<Cell, 4> MemoryGraph::cellsOf(Address A, Facets Wanted) const {
  SmallVector<Cell, 4> Found;
  for (Facet F : AllFacets)
    if (A && (Wanted & only(F)))
      append_range(Found, make_second_range(node(A).table(F).Cells));
  return Found;
}

SmallVector<unsigned, 4> MemoryGraph::pointeesOf(unsigned Id) const {
  SmallVector<unsigned, 4> Pointees;
  for (const auto &Entry : Nodes[Id].table(PointerFacet).Cells)
    if (Address Target = targetOf(Entry.second))
      Pointees.push_back(Target.Node);
  return Pointees;
}

void MemoryGraph::walk(ArrayRef<unsigned> Starts, function_ref<bool(unsigned)> GoesOn) const {
  for (SmallVector<unsigned> Waiting(Starts); !Waiting.empty();)
    if (Address A = resolve({Waiting.pop_back_val()}); A && GoesOn(A.Node))
      append_range(Waiting, pointeesOf(A.Node));
}

BitVector MemoryGraph::reachableFrom(ArrayRef<unsigned> Starts) const {
  BitVector Reached(nodeCount());
  walk(Starts, [&](unsigned Id) {
    bool IsNew = !Reached[Id];
    Reached.set(Id);
    return IsNew;
  });
  return Reached;
}

BitVector MemoryGraph::leadingTo(BitVector Ends) const {
  EdgeList Edges;
  for (unsigned Id : nodes())
    for (unsigned Pointee : pointeesOf(Id))
      Edges.emplace_back(Id, Pointee);
  return reaching(std::move(Ends), std::move(Edges));
}

void MemoryGraph::spreadDeepFlags() {
  for (unsigned Id : nodesWith(DeepFlags))
    walk(pointeesOf(Id), [&](unsigned Below) {
      uint8_t Gained = Nodes[Id].Flags & DeepFlags & ~Nodes[Below].Flags;
      addFlags({Below}, Gained);
      return Gained != 0;
    });
}

unsigned MemoryGraph::numberFloatCells() {
  unsigned Count = 0;
  for (Node &N : Nodes)
    for (auto &[F, T] : N.Tables)
      if (only(static_cast<Facet>(F)) & AnyFloat)
        for (auto &Entry : T.Cells)
          Entry.second.Id = Count++;
  return Count;
}

} // namespace kinase
