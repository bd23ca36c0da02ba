#include "Support/Records.h"

using namespace llvm;

namespace kinase {

/// Two floats travel as a vector, but are aligned as floats.
static Align alignmentInC(Type *Ty, const DataLayout &DL) {
  return DL.getABITypeAlign(DL.getTypeAllocSize(Ty) == 8 ? Ty->getScalarType() : Ty);
}

void Record::append(Type *Member) {
  Align Own;
  uint64_t Size = 0;
  for (const Leaf &L : leavesOf(Member)) {
    Own = std::max(Own, alignmentInC(L.Ty, DL));
    Size = offsetOf(L, Member, DL) + DL.getTypeAllocSize(L.Ty);
  }
  Members.emplace_back(Member, alignTo(End, Own));
  End = Members.back().second + alignTo(Size, Own);
  Alignment = std::max(Alignment, Own);
}

using Scalars = SmallVector<std::pair<uint64_t, Type *>>;

static void addScalars(Type *Ty, uint64_t Start, const DataLayout &DL, Scalars &Result) {
  for (const Leaf &L : leavesOf(Ty)) {
    Type *Scalar = L.Ty->getScalarType();
    for (uint64_t At = 0; At < DL.getTypeStoreSize(L.Ty); At += DL.getTypeAllocSize(Scalar))
      Result.emplace_back(Start + offsetOf(L, Ty, DL) + At, Scalar);
  }
}

bool Record::isReturnedAs(Type *Ty, bool InMemory) const {
  Record Declared(DL);
  Declared.append(Ty);
  if (Declared.size() < End || (!InMemory && alignTo(Declared.size(), 8) > alignTo(End, 8)))
    return false;
  Scalars Own, Theirs;
  for (auto [Member, Offset] : Members)
    addScalars(Member, Offset, DL, Own);
  addScalars(Ty, 0, DL, Theirs);
  auto IsFloat = [](const auto &Scalar) { return Scalar.second->isFloatingPointTy(); };
  // A float that shares a word with an integer travels in an integer.
  if (!InMemory && all_of(Own, IsFloat) && !all_of(Theirs, IsFloat))
    return false;
  return all_of(Theirs, [&](const auto &Scalar) {
    return !IsFloat(Scalar) || (InMemory && Scalar.first >= End) ||
           std::binary_search(Own.begin(), Own.end(), Scalar);
  });
}

Value *Record::addressOf(IRBuilderBase &B, Value *Start, size_t Member) const {
  return B.CreatePtrAdd(Start, B.getInt64(Members[Member].second));
}

Values Record::load(IRBuilderBase &B, Value *Start, size_t Member) const {
  Values Result;
  auto [Ty, Offset] = Members[Member];
  for (const Leaf &L : leavesOf(Ty)) {
    uint64_t At = Offset + offsetOf(L, Ty, DL);
    Result.push_back(B.CreateAlignedLoad(L.Ty, B.CreatePtrAdd(Start, B.getInt64(At)),
                                         commonAlignment(Place, At)));
  }
  return Result;
}

void Record::store(IRBuilderBase &B, Value *Start, size_t Member, ArrayRef<Value *> Leaves) const {
  auto [Ty, Offset] = Members[Member];
  for (auto [L, V] : zip_equal(leavesOf(Ty), Leaves)) {
    uint64_t At = Offset + offsetOf(L, Ty, DL);
    B.CreateAlignedStore(V, B.CreatePtrAdd(Start, B.getInt64(At)), commonAlignment(Place, At));
  }
}

Type *typeReturnedInMemory(const AttributeList &Attributes) {
  return Attributes.getParamStructRetType(0);
}

} // namespace kinase
