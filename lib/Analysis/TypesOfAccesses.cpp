// The type analysis's rules for loads, stores, copies and fills.
#include "Analysis/Types.h"

#include "NormalForm/TypeTags.h"

using namespace llvm;

namespace kinase {

const Value *sourceOf(const Instruction &I) {
  if (const auto *Copy = dyn_cast<MemTransferInst>(&I))
    return Copy->getRawSource();
  return isa<LoadInst, AtomicRMWInst, AtomicCmpXchgInst>(I) ? I.getOperand(0) : nullptr;
}

const Value *destinationOf(const Instruction &I) {
  if (isa<MemIntrinsic, AtomicRMWInst, AtomicCmpXchgInst>(I))
    return I.getOperand(0);
  return isa<StoreInst>(I) ? I.getOperand(1) : nullptr;
}

uint64_t lengthOf(const CallBase &I) {
  const auto *Length = dyn_cast<ConstantInt>(I.getArgOperand(2));
  return Length ? Length->getLimitedValue(UnknownSize) : UnknownSize;
}

/// A value that ends up in a union may be a pointer for all that its uses show. That must not make
/// a pointer of the declared float that it came from.
bool TypeAnalysis::mayHoldPointer(Address A) const {
  Facets Says = Graph.cellsAt(A, 1, PointerFacet).empty() ? Declared.at(A).Says : 0;
  return !Says || (Says & ~AnyFloat);
}

Slot TypeAnalysis::loadPointer(Slot Pointer, Address A) {
  unsigned Id = Graph.touch(A, PointerFacet).Id;
  if (!Graph.slot(Id).Target)
    Graph.flow({Graph.createNode()}, Id);
  Slot Loaded = Graph.slot(Id);
  uint8_t Flags = Graph.node(A).Flags;
  if (!(Pointer.Origins & FromShadowed))
    Loaded.Origins = 0;
  else if (Flags & (Escaped | Clobbered))
    Loaded.Origins |= FromForeign | FromAliased | ViaUnknown;
  Loaded.Origins |= Pointer.Origins & ViaAnything;
  if ((Pointer.Origins & FromCaller) || ((Flags & Ruled) && (Pointer.Origins & FromLocal)))
    Loaded.Origins |= FromSupplied | FromAliased;
  if (Pointer.Origins & FromConstant)
    Loaded.Origins |= (Pointer.Origins & FromConstant) | FromAliased;
  Loaded.Holds = only(PointerFacet);
  return Loaded;
}

void TypeAnalysis::storePointer(Slot Pointer, Address A, Slot Stored) {
  if (Pointer.Origins & FromConstant)
    Graph.addFlags(Stored.Target, Outlives);
  OriginSet Origins = Pointer.Origins & FromShadowed ? Stored.Origins : 0;
  Graph.flow({Stored.Target, Origins}, Graph.touch(A, PointerFacet).Id);
}

void TypeAnalysis::declareTags(const Instruction &I, Address A, uint64_t Size) {
  auto Declare = [&](const MDNode *Tag, uint64_t Offset, uint64_t Bytes) {
    Type *Ty = typeOfTag(Tag, *I.getModule());
    if (!Ty)
      return;
    Facet F = facetOf(Ty);
    bool Several = Bytes > (F == IntegerFacet ? 64 : sizeOf(F));
    Graph.touch(A.plus(Offset, Several ? sizeOf(F) : 0), F, Several ? 1 : Bytes);
  };
  Declare(I.getMetadata(LLVMContext::MD_tbaa), 0, Size);
  if (const MDNode *Fields = I.getMetadata(LLVMContext::MD_tbaa_struct))
    for (unsigned Index = 0; Index + 2 < Fields->getNumOperands(); Index += 3) {
      auto Number = [&](unsigned At) {
        return mdconst::extract<ConstantInt>(Fields->getOperand(Index + At))->getZExtValue();
      };
      Declare(dyn_cast<MDNode>(Fields->getOperand(Index + 2)), Number(0), Number(1));
    }
}

/// Declarations become cells only where bytes are moved untyped, as cells cost precision.
void TypeAnalysis::createDeclaredCells(Address A) {
  A = Graph.resolve(A);
  if (std::exchange(DeclaredCells[A.Node], Graph.node(A).Declared.size()) ==
      Graph.node(A).Declared.size())
    return;
  for (const Declaration &D : to_vector(Graph.node(A).Declared))
    Declared.forEachScalar({A.Node, D.Offset, D.Stride}, D.Ty,
                           [&](Address At, Facet F, uint64_t Size) { Graph.touch(At, F, Size); });
}

/// Lets the value and the memory take on each other's facets.
void TypeAnalysis::visitUntypedAccess(Site S, Address A, Value *V) {
  uint64_t Size = DL.getTypeStoreSize(V->getType());
  bool Floats = movesFloats(S);
  if (Facets Says = Floats ? 0 : Declared.at(A).Says;
      CopiesJoined && (Floats || (Says && !(Says & ~AnyFloat)))) {
    createDeclaredCells(A);
    declareTags(S.instruction(), A, Size);
  }
  if (Type *Element = CopiesJoined && Floats ? notedElementType(S.instruction()) : nullptr)
    Graph.touch(A.plus(-residue(A.Offset, sizeOf(facetOf(Element)))), facetOf(Element));
  Facets Found = Floats || V->getType()->isPtrOrPtrVectorTy() ? 0 : only(IntegerFacet);
  bool IsWalk = Floats && CopiesJoined && Declared.isWalk(A, Size);
  for (const PlacedCell &C : Graph.cellsAt(A, Size, CopiesJoined ? AnyFacet : 0)) {
    bool Beside = C.Period && C.Period <= sizeOf(C.F);
    if (!Floats && (Beside || (only(C.F) & AnyFloat) || (C.F == PointerFacet && Size < C.Size)))
      continue;
    for (int64_t At = C.Distance; At < static_cast<int64_t>(Size);
         At += C.Period ? C.Period : Size - At)
      if ((IsWalk && C.F != IntegerFacet) || !Declared.at(A.plus(At)).rulesOut(C.F, C.Period))
        Found |= only(C.F);
  }
  // A pointer that is stored says nothing of what was there before.
  if (isa<LoadInst>(S.instruction()) || !V->getType()->isPtrOrPtrVectorTy() || Floats)
    add(*S.In, V, {{}, 0, Found});
  Facets Holds = of(*S.In, V).Holds;
  if ((Holds & only(IntegerFacet)) && !V->getType()->isPtrOrPtrVectorTy())
    Graph.touch(A, IntegerFacet, Size);
  for (Facet F : FloatFacets) {
    auto Indices = seq<uint64_t>(divideCeil(Size, sizeOf(F)));
    if ((Holds & only(F)) && Puns.contains(S.position()))
      for (uint64_t Index : Indices)
        notePunning(A.plus(Index * sizeOf(F)), F);
    if (!Floats || !(Holds & only(F)) || (Size < sizeOf(F) && (Found & only(F))))
      continue;
    auto IsInteger = [&](uint64_t Index) {
      return Declared.at(A.plus(Index * sizeOf(F))).Says == only(IntegerFacet);
    };
    // The float is somewhere, so a declaration that leaves it no place is a disguise.
    bool IsPunned = all_of(Indices, IsInteger);
    for (uint64_t Index : Indices)
      if (IsPunned || !IsInteger(Index))
        Graph.touch(A.plus(Size < sizeOf(F) ? -residue(A.Offset, sizeOf(F)) : Index * sizeOf(F)),
                    F);
  }
}

PlacedCells TypeAnalysis::floatsBeneath(Site Access, Address A, uint64_t Size) const {
  constexpr uint64_t LongestLookedAt = 256;
  bool AsMember = isTaggedMember(Access.instruction()) && isTaggedNonFloat(Access.instruction());
  bool IsWalk = !isTaggedNonFloat(Access.instruction()) && Declared.isWalk(A, Size);
  PlacedCells Found;
  for (PlacedCell C : Graph.cellsAt(A, Size, AnyFloat))
    for (int64_t &At = C.Distance; At < static_cast<int64_t>(Size);
         At += C.Period ? C.Period : Size - At)
      if (Size > LongestLookedAt || IsWalk ||
          Declared.mayBePunned(A.plus(std::max<int64_t>(At, 0)), C.F, C.Period, AsMember)) {
        Found.push_back(C);
        break;
      }
  return Found;
}

void TypeAnalysis::visitAccess(Site S, Value *PointerOperand, Value *V) {
  Slot Pointer = of(*S.In, PointerOperand);
  if (!Pointer.Target)
    return;
  uint64_t Size = DL.getTypeStoreSize(V->getType());
  // Where a node stands for objects of several types, those without a declaration have a say too.
  if (Type *Ty = V->getType()->getScalarType(); !Ty->isIntegerTy()) {
    if (Ty->isFloatingPointTy() && !isTaggedFloat(S.instruction()))
      notePunning(Pointer.Target, facetOf(Ty));
    Verdict Known = Declared.at(Pointer.Target);
    if (Known.Extent && !(Known.Says & only(facetOf(Ty))))
      Graph.declare(Pointer.Target.Stride > Size
                        ? Pointer.Target
                        : Address{Pointer.Target.Node, Pointer.Target.Offset},
                    Ty);
  }
  if (S.In->Code.Bits.isTyped(V)) {
    Facet F = facetOf(V->getType());
    for (uint64_t Offset = 0; Offset < Size; Offset += sizeOf(F))
      Graph.touch(Pointer.Target.plus(Offset), F);
    // The optimiser may move a union as the `double` that is its first member.
    if (isa<LoadInst>(S.instruction()) && F == Double && !isTaggedFloat(S.instruction()) &&
        isOnlyMoved(V))
      for (const PlacedCell &C : Graph.cellsAt(Pointer.Target, Size, PointerFacet))
        if (!Declared.at(Pointer.Target).rulesOut(C) && !Pointer.Target.Stride == !C.Period)
          add(*S.In, V, {{}, 0, only(PointerFacet)});
  } else {
    visitUntypedAccess(S, Pointer.Target, V);
  }
  if (!(of(*S.In, V).Holds & only(PointerFacet)))
    return;
  constexpr uint64_t Word = 8;
  if (Size < Word && !movesFloats(S))
    return;
  for (uint64_t Offset = 0; Offset < Size; Offset += Word) {
    Address A = Pointer.Target.plus(Size < Word ? -residue(Pointer.Target.Offset, Word) : Offset);
    if (isa<StoreInst>(S.instruction()))
      storePointer(Pointer, A, of(*S.In, V));
    else if (!movesFloats(S) || (mayHoldPointer(A) && !isTaggedFloat(S.instruction())))
      add(*S.In, V, loadPointer(Pointer, A));
  }
}

/// The access to floats that a copy of integers makes too, if they may be there.
std::optional<TypeAnalysis::Access> TypeAnalysis::floatsAmong(Access Integers,
                                                              Effects::Operand::Bits Copied) const {
  Address &Start = Integers.Pointer.Target;
  DeclaredTypes::Integers Member = Declared.integersAt(Start);
  bool StaysInMember =
      Copied.Bytes ? Copied.Bytes <= Member.Bytes : Member.IsArray && !Copied.IsUntyped;
  Integers.Does.Element = nullptr;
  Integers.Size = Copied.Bytes ? Copied.Bytes : StaysInMember ? Member.Bytes : UnknownSize;
  if (StaysInMember)
    Start.Stride = 0;
  bool HasFloats = Copied.IsUntyped && !StaysInMember;
  for (const PlacedCell &C : Graph.cellsAt(Start, Integers.Size, AnyFloat))
    HasFloats |= !StaysInMember || !Declared.at(Start).rulesOut(C);
  return HasFloats ? std::optional(Integers) : std::nullopt;
}

SmallVector<TypeAnalysis::Access, 4> TypeAnalysis::accessesOf(Site Call) const {
  SmallVector<Access, 4> Accesses;
  if (!Call.effects())
    return Accesses;
  for (auto [Index, Does] : enumerate(Call.effects()->Operands)) {
    if (!Does.Reads && !Does.Writes)
      continue;
    Slot Pointer = of(*Call.In, Call.instruction().getOperand(Index));
    uint64_t Size = Does.Element ? DL.getTypeAllocSize(Does.Element) : UnknownSize;
    Access Stated = {static_cast<unsigned>(Index), Does, Pointer, Size};
    if (std::optional<Access> Floats =
            Pointer.Target && Does.Copies ? floatsAmong(Stated, *Does.Copies) : std::nullopt)
      Accesses.push_back(*Floats);
    if (Pointer.Target && Does.Element && !Does.IsSingle)
      Stated.Pointer.Target = Pointer.Target.plus(0, Size);
    Accesses.push_back(Stated);
  }
  return Accesses;
}

void TypeAnalysis::visitEffects(Site Call) {
  visitOpaque(Call, 0, FromForeign);
  for (const Access &A : accessesOf(Call))
    if (A.Does.IsPacked)
      Graph.addFlags(A.Pointer.Target, HoldsPacked);
    else if (A.Pointer.Target && A.Does.Element && A.Does.mayHoldFloats())
      Graph.touch(A.Pointer.Target, facetOf(A.Does.Element));
}

SmallVector<std::pair<Address, uint64_t>> TypeAnalysis::copiedCells(Address From, Address To,
                                                                    uint64_t Size, Facet F) const {
  constexpr uint64_t MostListed = 16;
  SmallVector<std::pair<Address, uint64_t>> Found;
  for (const PlacedCell &C : Graph.cellsAt(From, Size, F)) {
    if (C.Period && Size / C.Period > MostListed) {
      Found.push_back({{NoId, C.Distance, C.Period}, C.Size});
      continue;
    }
    for (int64_t At = C.Distance; At < static_cast<int64_t>(Size);
         At += C.Period ? C.Period : Size - At)
      if (!C.Period || !Declared.at({From.plus(At), To.plus(At)}).rulesOut(C)) {
        int64_t Start = F == IntegerFacet ? std::max<int64_t>(At, 0) : At;
        Found.push_back({{NoId, Start}, std::min<uint64_t>(At + C.Size, Size) - Start});
      }
  }
  return Found;
}

/// Declares that a member which is made of integers holds floats too.
void TypeAnalysis::notePunning(Address A, Facet F) {
  if (Declared.at(A).Says != only(IntegerFacet))
    return;
  uint64_t Bytes = Declared.integersAt(A).Bytes;
  Graph.declare(
      {A.Node, A.Offset, A.Stride > Bytes ? A.Stride : 0},
      ArrayType::get(typeOf(F, Tree.root().Code.F.getContext()), divideCeil(Bytes, sizeOf(F))));
}

void TypeAnalysis::notePunningCopy(Address From, Address To) {
  if (Declared.at(To).Says != only(IntegerFacet) || (Declared.at(From).Says & ~AnyFloat))
    return;
  for (const PlacedCell &C : Graph.cellsAt(From, 1, AnyFloat))
    if (C.Distance == 0 && Declared.mayBePunned(From, C.F, C.Period, false))
      notePunning(To, C.F);
}

void TypeAnalysis::visitCopy(Site S, CallBase &Copy) {
  constexpr unsigned RoundsBeforeFolding = 12;
  Slot To = of(*S.In, Copy.getArgOperand(0)), From = of(*S.In, Copy.getArgOperand(1));
  if (!CopiesJoined || !To.Target || !From.Target)
    return;
  Graph.addFlags(To.Target, Graph.node(From.Target).Flags & HoldsPacked);
  uint64_t Size = lengthOf(Copy), Before = Graph.version();
  // Cells that copies keep pushing along, in one step or in a cycle of them, form an array.
  uint64_t Shift = AbsoluteDifference(To.Target.Offset, From.Target.Offset);
  bool Slides = To.Target.Node == From.Target.Node && Shift < Size;
  bool Grows = Size == UnknownSize && Growth[idOf(*S.In, &Copy)] > RoundsBeforeFolding;
  for (auto [A, Other] : {std::pair(From.Target, To.Target), std::pair(To.Target, From.Target)}) {
    createDeclaredCells(A);
    declareTags(Copy, A, Size);
    notePunningCopy(A, Other);
    for (Facet F : AllFacets) {
      if (Slides || Grows)
        Graph.fold(A, F, Slides ? Shift : sizeOf(F));
      for (auto [At, Bytes] : copiedCells(A, Other, Size, F))
        if (F != PointerFacet)
          Graph.touch(Other.plus(At.Offset, At.Stride), F, Bytes);
        else if (mayHoldPointer(From.Target.plus(At.Offset, At.Stride)))
          storePointer(To, To.Target.plus(At.Offset, At.Stride),
                       loadPointer(From, From.Target.plus(At.Offset, At.Stride)));
    }
  }
  Growth[idOf(*S.In, &Copy)] += Graph.version() != Before;
}

/// Where a node stands for objects of several types, a write may be to an array of the smaller
/// ones.
void TypeAnalysis::declareRivals(Address A, const MemIntrinsic &Write) {
  if (!A || Graph.node(A).Declared.empty())
    return;
  Type *Largest = Declared.elementAt(A), *Noted = notedElementType(Write);
  SmallVector<Type *, 2> Rivals;
  if (Largest)
    Rivals = Declared.rivalsAt(A, Largest);
  if (Noted && Noted->isFloatingPointTy() && Graph.node(A).table(facetOf(Noted)).Modulus &&
      Graph.node(A).table(PointerFacet).Modulus)
    Rivals.push_back(Noted);
  uint64_t Length = lengthOf(Write);
  for (Type *Rival : Rivals)
    if (uint64_t Size = DL.getTypeAllocSize(Rival); Length == UnknownSize)
      Graph.declare(A.plus(0, Size), Rival);
    else if (Length >= 2 * Size)
      Graph.declare({A.Node, A.Offset}, ArrayType::get(Rival, Length / Size));
}

/// A copy or fill of unknown length works on an array, so what is known of its first element holds
/// of them all.
bool TypeAnalysis::extendCopies() {
  uint64_t Before = Graph.version();
  for (Site S : Tree.sites()) {
    auto *Write = dyn_cast<MemIntrinsic>(&S.instruction());
    if (Write)
      for (Value *Operand : Write->args())
        declareRivals(of(*S.In, Operand).Target, *Write);
    if (!Write || (lengthOf(*Write) != UnknownSize && !notedElementType(*Write)))
      continue;
    for (Value *Operand : Write->args()) {
      Address A = Operand->getType()->isPointerTy() ? of(*S.In, Operand).Target : Address();
      if (!A)
        continue;
      Type *Element = Declared.elementAt(A);
      SmallVector<Facet, 2> Present;
      for (Facet F : AllFacets)
        if (!Graph.node(A).table(F).Cells.empty())
          Present.push_back(F);
      if (Type *Noted = notedElementType(*Write);
          Noted && !Element && (Present.empty() || ArrayRef(Present) == ArrayRef(facetOf(Noted))))
        Graph.touch(A.plus(0, sizeOf(facetOf(Noted))), facetOf(Noted));
      else if (lengthOf(*Write) != UnknownSize)
        continue;
      else if (Element)
        Graph.declare(A.plus(0, DL.getTypeAllocSize(Element)), Element);
      else if (Present.size() == 1 && !Graph.node(A).table(Present[0]).Modulus)
        Graph.touch(A.plus(0, sizeOf(Present[0])), Present[0], 1);
    }
  }
  return Graph.version() != Before;
}

} // namespace kinase
