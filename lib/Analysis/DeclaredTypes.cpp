#include "Analysis/DeclaredTypes.h"

#include "NormalForm/TypeTags.h"

#include <numeric>

using namespace llvm;

namespace kinase {

bool isTrustworthy(Type *Ty) {
  Type *Element = withoutArrays(Ty);
  if (!Ty->isSized() || Ty->isScalableTy())
    return false;
  return isRecord(Element) || (Ty->isArrayTy() && Element->isFloatingPointTy());
}

void Regularity::repeatEvery(uint64_t Bytes) {
  constexpr uint64_t LongestPeriod = uint64_t(1) << 30;
  if (Bytes > LongestPeriod || Period > LongestPeriod)
    Length = 0;
  else
    Period = std::lcm(Period, Bytes);
}

/// The offset of `A` from the start of the nearest object that `D` declares.
int64_t DeclaredTypes::offsetInto(const Declaration &D, Address A) const {
  return residue(A.Offset - D.Offset, D.Stride >= DL.getTypeAllocSize(D.Ty) ? D.Stride : 0);
}

/// The member of an aggregate at `Offset`, which becomes the offset into it; null in padding.
Type *DeclaredTypes::descend(Type *Ty, uint64_t &Offset) const {
  if (auto *Array = dyn_cast<ArrayType>(Ty)) {
    Offset %= DL.getTypeAllocSize(Array->getElementType());
    return Array->getElementType();
  }
  const StructLayout &Members = *DL.getStructLayout(cast<StructType>(Ty));
  unsigned Index = Members.getElementContainingOffset(Offset);
  Offset -= Members.getElementOffset(Index);
  Type *Member = Ty->getStructElementType(Index);
  return Offset < DL.getTypeAllocSize(Member) ? Member : nullptr;
}

static bool isRawStorage(Type *Ty) {
  return isUnion(Ty) || (Ty->isArrayTy() && Ty->getArrayElementType()->isIntegerTy(8));
}

/// The scalar or the raw storage there; null in padding.
Type *DeclaredTypes::innermostAt(Type *Ty, uint64_t Offset) const {
  while (Ty && Ty->isAggregateType() && !isRawStorage(Ty))
    Ty = descend(Ty, Offset);
  return Ty;
}

Verdict DeclaredTypes::at(ArrayRef<Address> Places) const {
  Verdict V;
  for (Address Place : Places) {
    Address A = Graph.resolve(Place);
    if (!A)
      continue;
    for (const Declaration &D : Graph.node(A).Declared) {
      uint64_t Offset = offsetInto(D, A), Size = DL.getTypeAllocSize(D.Ty);
      if (Offset >= Size)
        continue;
      Type *Ty = innermostAt(D.Ty, Offset);
      if (Ty && isRawStorage(Ty))
        return {};
      V.Extent = std::max(V.Extent, Size);
      V.Padding |= !Ty;
      V.Says |= Ty ? only(facetOf(Ty)) : 0;
    }
  }
  return V;
}

static bool hasMember(const Type *Ty, Facet F) {
  return Ty->isAggregateType()
             ? any_of(Ty->subtypes(), [F](const Type *Member) { return hasMember(Member, F); })
             : facetOf(Ty) == F;
}

bool DeclaredTypes::mayBePunned(Address A, Facet F, uint64_t Period, bool AsMember) const {
  A = Graph.resolve(A);
  bool IsFloat = false, IsOther = AsMember;
  bool IsBeside = AsMember && !A.Stride && Period && Period <= sizeOf(F);
  for (const Declaration &D : Graph.node(A).Declared) {
    uint64_t Offset = offsetInto(D, A), Size = DL.getTypeAllocSize(D.Ty);
    if (Offset >= Size)
      continue;
    if (withoutArrays(D.Ty)->isFloatingPointTy() && facetOf(withoutArrays(D.Ty)) == F)
      return true;
    Type *Ty = innermostAt(D.Ty, Offset);
    if (isUnion(Ty) && hasMember(Ty, F))
      return true;
    bool IsRaw = Ty && isRawStorage(Ty), Fits = Ty && !IsRaw && facetOf(Ty) == F;
    IsFloat |= Fits;
    IsOther |= !Fits && !IsRaw;
    IsBeside |= !Fits && Period && Period < Size && (!IsRaw || hasMember(D.Ty, F));
  }
  return IsFloat ? !IsOther : !IsBeside;
}

bool DeclaredTypes::isWalk(Address A, uint64_t Size) const {
  A = Graph.resolve(A);
  if (A.Stride != Size)
    return false;
  bool Leaves = false;
  for (const Declaration &D : Graph.node(A).Declared) {
    uint64_t Offset = offsetInto(D, A);
    if (Offset >= DL.getTypeAllocSize(D.Ty))
      continue;
    Type *Ty = D.Ty;
    bool IsInArray = D.Stride == Size;
    for (; Ty && Ty->isAggregateType() && !isRawStorage(Ty); Ty = descend(Ty, Offset))
      IsInArray |= Ty->isArrayTy() && DL.getTypeAllocSize(withoutArrays(Ty)) == Size;
    if (IsInArray || (Ty && isRawStorage(Ty)))
      return false;
    Leaves = true;
  }
  return Leaves;
}

void DeclaredTypes::narrow(Regularity &R, Address A, uint64_t Limit) const {
  constexpr uint64_t FewestRepeats = 4;
  A = Graph.resolve(A);
  for (const Declaration &D : Graph.node(A).Declared) {
    uint64_t Size = DL.getTypeAllocSize(D.Ty), Stride = D.Stride >= Size ? D.Stride : 0;
    int64_t Start = offsetInto(D, A);
    uint64_t Offset = Start;
    if (Stride && Stride * FewestRepeats <= Limit) {
      R.repeatEvery(Stride);
    } else if (Start < 0) {
      R.endAfter(-Start);
    } else if (Offset >= Size) {
      R.endAfter(Stride ? Stride - Offset : Limit);
    } else {
      uint64_t Length = 0;
      for (Type *Ty = D.Ty; Ty && Ty->isAggregateType() && !Length; Ty = descend(Ty, Offset)) {
        uint64_t Rest = std::min<uint64_t>(Limit, DL.getTypeAllocSize(Ty) - Offset);
        uint64_t Step = Ty->isArrayTy() ? DL.getTypeAllocSize(Ty->getArrayElementType()) : Rest;
        if (isUnion(Ty) || Step * FewestRepeats <= Rest) {
          R.repeatEvery(isUnion(Ty) ? 1 : Step);
          Length = Rest;
        }
      }
      R.endAfter(Length);
    }
  }
}

Type *DeclaredTypes::elementAt(Address A) const {
  A = Graph.resolve(A);
  Type *Largest = nullptr;
  for (const Declaration &D : Graph.node(A).Declared) {
    Type *Element = withoutArrays(D.Ty);
    if (offsetInto(D, A) == 0 &&
        (!Largest || DL.getTypeAllocSize(Element) > DL.getTypeAllocSize(Largest)))
      Largest = Element;
  }
  return Largest;
}

SmallVector<Type *, 2> DeclaredTypes::rivalsAt(Address A, Type *Element) const {
  A = Graph.resolve(A);
  SmallVector<Type *, 2> Rivals;
  for (const Declaration &D : Graph.node(A).Declared) {
    Type *Other = withoutArrays(D.Ty), *Part = Element;
    while (Part != Other && Part->isAggregateType() && Part->getNumContainedTypes())
      Part = Part->getContainedType(0);
    if (offsetInto(D, A) == 0 && Part != Other && holdsFloats(Other))
      Rivals.push_back(Other);
  }
  return Rivals;
}

DeclaredTypes::Integers DeclaredTypes::integersAt(Address A) const {
  A = Graph.resolve(A);
  for (const Declaration &D : Graph.node(A).Declared) {
    uint64_t Offset = offsetInto(D, A);
    Type *Ty = Offset < DL.getTypeAllocSize(D.Ty) ? D.Ty : nullptr;
    while (Ty && withoutArrays(Ty)->isStructTy() && !isUnion(Ty))
      Ty = descend(Ty, Offset);
    if (Ty && withoutArrays(Ty)->isIntegerTy())
      return {DL.getTypeAllocSize(Ty) - Offset, Ty->isArrayTy()};
  }
  return {};
}

bool DeclaredTypes::mayBePacked(Address A) const {
  if (!(Graph.node(A).Flags & HoldsPacked))
    return false;
  Integers Member = integersAt(A);
  return Member.IsArray || !Member.Bytes;
}

void DeclaredTypes::forEachScalar(Address A, Type *Ty, Visitor Visit) const {
  constexpr uint64_t LongestListed = 256;
  uint64_t Size = DL.getTypeAllocSize(Ty);
  if (isUnion(Ty) || Size == 0)
    return;
  if (auto *Struct = dyn_cast<StructType>(Ty)) {
    for (auto [Member, Offset] :
         zip(Struct->elements(), DL.getStructLayout(Struct)->getMemberOffsets()))
      forEachScalar(A.plus(Offset), Member, Visit);
    return;
  }
  if (!Ty->isArrayTy() && !Ty->isVectorTy())
    return Visit(A, facetOf(Ty), Size);
  Type *Element = Ty->getContainedType(0);
  uint64_t Step = DL.getTypeAllocSize(Element);
  if (Size > LongestListed)
    return forEachScalar(A.plus(0, Step), Element, Visit);
  for (uint64_t Offset = 0; Offset < Size; Offset += Step)
    forEachScalar(A.plus(Offset), Element, Visit);
}

} // namespace kinase
