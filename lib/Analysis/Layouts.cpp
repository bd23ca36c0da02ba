// The bytes are walked from the first to the last, one field (a float, a pointer, a stretch of
// integers) at a time. Wherever all the evidence is periodic for a while, one period is described
// and the rest skipped.
#include "Analysis/Layouts.h"

#include "NormalForm/TypeTags.h"

using namespace llvm;

namespace kinase {

static constexpr uint64_t Word = 8;

namespace {
using Runs = SmallVector<Run, 1>;

class Describer : ActivityClient {
public:
  /// As for a fill.
  Describer(const ActivityAnalysis &Activity, Address To);
  Describer(const ActivityAnalysis &Activity, Site S);
  Runs describe(uint64_t Begin, uint64_t End) const;
  Runs describeTypedStore(uint64_t Size) const;

  bool IsVisible, IsSourceVisible = false;

private:
  /// A run, or bytes that need nothing.
  struct Field {
    uint64_t Size;
    std::optional<Run> R = std::nullopt;
  };
  std::optional<Run> floatAt(uint64_t Offset, uint64_t Room, const Verdict &V) const;
  uint64_t pointerBytesAt(uint64_t Offset, uint64_t Room, const Verdict &V) const;
  bool hasSeveralWidths(uint64_t Offset, uint64_t Size) const;
  Field otherAt(uint64_t Offset, const Verdict &V) const;
  Field fieldAt(uint64_t Offset, uint64_t Room) const;
  Regularity regularityAt(uint64_t Offset, uint64_t Room) const;

  LLVMContext &Context;
  Address To, From;
  /// For a store, what its value holds and carries. For a copy, all that its source may.
  Facets Holds = ~0;
  Carrier Carried;
  bool IsStore = false, CopiesShadow = false, NonFloat = false;
  /// Whether the store is to no member of a struct, so that its place may hold a float at times.
  bool IsOutsideStruct = false;
  /// Whether it is a link or a key there, whatever else the place may hold.
  bool IsInLibcxxNode = false;
};
} // namespace

/// The nodes of libc++'s maps and sets fold into single words, together with the object that owns
/// them. The caller's shadow has to keep the links and the keys that are stored there.
static bool holdsLibcxxNodes(const Node &Folded) {
  return any_of(Folded.Declared, [](const Declaration &D) {
    const auto *Class = dyn_cast<StructType>(D.Ty);
    return Class && Class->hasName() &&
           (Class->getName().contains("::__tree_") || Class->getName().contains("::__hash_"));
  });
}

Describer::Describer(const ActivityAnalysis &Activity, Address To)
    : ActivityClient(Activity), IsVisible(Graph.node(To).Flags & Visible),
      Context(Tree.root().Code.F.getContext()), To(To) {}

Describer::Describer(const ActivityAnalysis &Activity, Site S)
    : Describer(Activity, Activity.types().destinationAt(S).Target) {
  const Instruction &I = S.instruction();
  IsStore = isa<StoreInst>(I);
  if (IsStore) {
    Holds = Types.of(*S.In, I.getOperand(0)).Holds;
    if (isa<ConstantPointerNull>(I.getOperand(0)))
      Holds |= only(PointerFacet);
    Carried = Activity.carrierOf(*S.In, I.getOperand(0));
    NonFloat = !Types.movesFloats(S);
    IsOutsideStruct = !isTaggedMember(I);
    IsInLibcxxNode =
        IsVisible && holdsLibcxxNodes(Graph.node(To)) &&
        (I.getOperand(0)->getType()->isPointerTy() || (!Carried.hasFloat() && isTaggedNonFloat(I)));
    NonFloat |= IsInLibcxxNode;
  } else if (const Value *Source = sourceOf(I)) {
    From = Types.of(*S.In, Source).Target;
    CopiesShadow = Activity.carrierOf(*S.In, Source).hasPointer();
    IsSourceVisible = CopiesShadow && (Graph.node(From).Flags & Visible);
  }
}

std::optional<Run> Describer::floatAt(uint64_t Offset, uint64_t Room, const Verdict &V) const {
  std::optional<Run> Found;
  for (const PlacedCell &C : Graph.cellsAt(To.plus(Offset), 1, AnyFloat)) {
    bool Beside = IsInLibcxxNode ||
                  (NonFloat && C.Period && C.Period <= C.Size && !IsOutsideStruct) ||
                  (V.rulesOut(C) && !Carried.hasFloat());
    if (Beside || !Activity.isActive(C))
      continue;
    Run R = {Run::Float, typeOf(C.F, Context), Carried.hasFloat() && !NonFloat};
    R.Size = std::min(C.Size + C.Distance, Room);
    if (R.Size < Types.dataLayout().getTypeStoreSize(R.FloatTy))
      R.FloatTy = Type::getIntNTy(Context, 8 * MinAlign(R.Size, 4));
    if (CopiesShadow)
      for (const Cell &Old : Graph.cellsAt(From.plus(Offset), 1, C.F))
        R.Carries |= Activity.isVaried(Activity.vertexOf(Old));
    if (Found) {
      R.Size = std::max(R.Size, Found->Size);
      R.FloatTy = Type::getIntNTy(Context, 8 * MinAlign(R.Size, 4));
      R.Carries |= Found->Carries;
    }
    Found = R;
  }
  return Found;
}

bool Describer::hasSeveralWidths(uint64_t Offset, uint64_t Size) const {
  Verdict V = Types.declared().at({To.plus(Offset), From.plus(Offset)});
  auto IsActive = [&](Facet F) {
    return any_of(Graph.cellsAt(To.plus(Offset), Size, F),
                  [&](const PlacedCell &C) { return !V.rulesOut(C) && Activity.isActive(C); });
  };
  return IsActive(Single) && IsActive(Double);
}

/// How many bytes from here on belong to a pointer whose shadow is kept.
uint64_t Describer::pointerBytesAt(uint64_t Offset, uint64_t Room, const Verdict &V) const {
  uint64_t Bytes = 0;
  if (NonFloat && !(Holds & only(PointerFacet)))
    return 0;
  for (const PlacedCell &C : Graph.cellsAt(To.plus(Offset), 1, PointerFacet))
    if ((Carried.hasPointer() || !V.rulesOut(C)) &&
        (IsVisible || Activity.isShadowed(Graph.targetOf(C))))
      Bytes = std::min(C.Size + C.Distance, Room);
  return Bytes;
}

/// Bytes that are neither an active float nor a pointer with a shadow.
Describer::Field Describer::otherAt(uint64_t Offset, const Verdict &V) const {
  Facets Known = V.Says | (IsStore ? Holds : 0);
  for (const PlacedCell &C : Graph.cellsAt(To.plus(Offset), 1, AnyFacet))
    Known |= V.rulesOut(C) ? 0 : only(C.F);
  bool Carries =
      IsStore ? Carried.hasFloat() : CopiesShadow && Activity.isVaried(Activity.bytesOf(From));
  if (!(Known & only(PointerFacet)) && Types.declared().mayBePacked(To.plus(Offset)) &&
      Activity.isActive(Activity.bytesOf(To)))
    return {1, Run{Run::Float, Type::getInt8Ty(Context), Carries}};
  if (Known & ~AnyFloat)
    return IsVisible ? Field{1, Run{Run::Plain}} : Field{1};
  if (Known || V.Padding || !Activity.isActive(Activity.bytesOf(To)))
    return {1};
  return {1, Run{Run::Unknown, nullptr, Carries}};
}

Describer::Field Describer::fieldAt(uint64_t Offset, uint64_t Room) const {
  Verdict V = Types.declared().at({To.plus(Offset), From.plus(Offset)});
  std::optional<Run> Float = floatAt(Offset, Room, V);
  uint64_t PointerBytes = pointerBytesAt(Offset, Room, V);
  Run Pointer = {Run::Pointer, nullptr, Carried.hasPointer() || CopiesShadow};
  if (Float && !IsVisible && hasSeveralWidths(Offset, Float->Size)) {
    Float->Shared = true;
    if (Float->Size == Word && Float->FloatTy->isIntegerTy() && Float->Carries)
      Float->K = Run::Either;
  }
  // Half a double may really be an integer, which the caller may have copied into the shadow.
  if (Float && IsVisible && IsStore && Room == 4 && Float->FloatTy->isIntegerTy(32))
    Float->Shared = true;
  if (!PointerBytes)
    return Float ? Field{Float->Size, Float} : otherAt(Offset, V);
  for (uint64_t Inside = 4; !Float && Inside < PointerBytes; Inside += 4)
    Float = floatAt(Offset + Inside, Room - Inside, V);
  if (!Float)
    return {PointerBytes, Pointer};

  Float->Shared = Pointer.Shared = true;
  if (IsVisible && Float->FloatTy->isDoubleTy() && is_contained(Graph.pointeesOf(To.Node), To.Node))
    Pointer.FloatTy = Float->FloatTy;
  if (PointerBytes < Word || !Pointer.Carries) {
    if (NonFloat && PointerBytes == Word)
      return {Word, Pointer};
    if (PointerBytes == Word && Float->Size < Word)
      Float->Size = Word;
    return {Float->Size, Float};
  }
  if (IsStore && !Float->Carries)
    return {Word, Pointer};
  Float->K = Run::Either;
  Float->Carries = true;
  if (Float->Size > Word)
    Float->FloatTy = Type::getInt32Ty(Context);
  return {Word, Float};
}

Runs Describer::describeTypedStore(uint64_t Size) const {
  auto F = static_cast<Facet>(countr_zero<Facets>(Holds & AnyFloat));
  Run R = {Run::Float, typeOf(F, Context), Carried.hasFloat()};
  R.Size = Size;
  bool Active =
      any_of(Graph.cellsAt(To, Size, F), [&](const Cell &C) { return Activity.isActive(C); });
  for (uint64_t Offset = 0; Active && Offset < Size; Offset += Word)
    R.Shared |= pointerBytesAt(Offset, Word, Types.declared().at(To.plus(Offset))) != 0;
  R.Shared |= !IsVisible && hasSeveralWidths(0, Size);
  return Active ? Runs{R} : Runs{};
}

Regularity Describer::regularityAt(uint64_t Offset, uint64_t Room) const {
  constexpr uint64_t Short = 64;
  Regularity R = {1, Room <= Short ? 0 : Room};
  for (Address Base : {To, From}) {
    if (!Base || !R.Length)
      continue;
    Types.declared().narrow(R, Base.plus(Offset), Room);
    for (Facet F : AllFacets)
      for (uint64_t Window = Short, Seen = 0; Seen < R.Length; Seen = Window, Window *= 8)
        for (const PlacedCell &C : Graph.cellsAt(Base.plus(Offset), std::min(Window, R.Length), F))
          if (C.Period && 4 * C.Period <= Room)
            R.repeatEvery(C.Period);
          else
            R.endAfter(std::max<int64_t>(C.Distance, 0));
  }
  return R;
}

static void append(Runs &Result, const Run &R) {
  Run *Last = Result.empty() ? nullptr : &Result.back();
  if (!Last || !Last->isLike(R) || Last->Count != 1 || R.Count != 1 ||
      Last->Offset + Last->Size != R.Offset)
    Result.push_back(R);
  else
    Last->Size = R.Size == Run::Unbounded ? R.Size : Last->Size + R.Size;
}

static void appendRepeated(Runs &Result, const Runs &Pattern, uint64_t Period, uint64_t Count) {
  for (const Run &Inner : Pattern)
    for (uint64_t Index = 0; Index < Inner.Count; Index++) {
      Run R = Inner;
      R.Offset += Index * Inner.Stride;
      R.Stride = Period;
      R.Count = Count;
      if (R.Size == Period) {
        R.Size = Count == Run::Unbounded ? Count : Period * Count;
        R.Stride = 0;
        R.Count = 1;
      }
      append(Result, R);
    }
}

Runs Describer::describe(uint64_t Begin, uint64_t End) const {
  Runs Result;
  for (uint64_t Offset = Begin; Offset < End;) {
    Regularity R = regularityAt(Offset, End - Offset);
    if (uint64_t Count = R.Length / R.Period; Count >= 2) {
      bool Endless = Offset + R.Length == UnknownSize;
      appendRepeated(Result, describe(Offset, Offset + R.Period), R.Period,
                     Endless ? Run::Unbounded : Count);
      Offset += Endless ? R.Length : Count * R.Period;
      continue;
    }
    constexpr uint64_t LongestWalk = uint64_t(1) << 22;
    Field L = Offset - Begin > LongestWalk && End == UnknownSize && R.Length == 0
                  ? Field{End - Offset, Run{Run::Unknown, nullptr, CopiesShadow}}
                  : fieldAt(Offset, End - Offset);
    if (L.R) {
      L.R->Offset = Offset;
      L.R->Size = L.Size;
      append(Result, *L.R);
    }
    Offset += L.Size;
  }
  return Result;
}

Layout layoutOfWrite(const ActivityAnalysis &Activity, Site Write) {
  const Instruction &I = Write.instruction();
  if (!Activity.carrierOf(*Write.In, destinationOf(I)).hasPointer())
    return {};
  Describer D(Activity, Write);
  if (const auto *Bulk = dyn_cast<MemIntrinsic>(&I))
    return {D.describe(0, lengthOf(*Bulk)), D.IsVisible, D.IsSourceVisible};
  const Value *V = I.getOperand(0);
  uint64_t Size = I.getDataLayout().getTypeStoreSize(V->getType());
  bool OnlyFloats =
      Write.In->Code.Bits.isTyped(V) && !Activity.carrierOf(*Write.In, V).hasPointer();
  Address To = Activity.types().destinationAt(Write).Target;
  return {OnlyFloats ? D.describeTypedStore(Size) : D.describe(0, Size), D.IsVisible, false,
          static_cast<bool>(Activity.types().graph().node(To).Flags & Ruled)};
}

SmallVector<Run, 0> floatsOfBlock(const ActivityAnalysis &Activity, Address Block) {
  SmallVector<Run, 0> Floats(Describer(Activity, Block).describe(0, UnknownSize));
  erase_if(Floats, [](const Run &R) { return R.K == Run::Pointer || R.K == Run::Plain; });
  return Floats;
}

} // namespace kinase
