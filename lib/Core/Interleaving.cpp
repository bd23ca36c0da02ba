#include "Core/Interleaving.h"

#include "Core/Intrinsics.h"
#include "Support/Compat.h"

using namespace llvm;

namespace kinase {

Value *createScaledSize(IRBuilderBase &B, Value *Bytes, unsigned Width) {
  return Width == 1 ? Bytes : B.CreateMul(Bytes, ConstantInt::get(Bytes->getType(), Width));
}

// The type analysis reads strides from the types of offsets, so each index keeps one of its own.
Value *createScaledAddress(IRBuilderBase &B, const GetElementPtrInst &GEP, Value *Base,
                           unsigned Width) {
  OffsetTerms Indices;
  APInt Fixed(64, 0);
  GEP.collectOffset(GEP.getDataLayout(), 64, Indices, Fixed);
  bool InBounds = GEP.isInBounds() && Indices.size() + !Fixed.isZero() == 1;
  for (auto &[Index, Stride] : Indices)
    Base = B.CreateGEP(ArrayType::get(B.getInt8Ty(), Stride.getZExtValue() * Width), Base, Index,
                       "", InBounds ? GEPNoWrapFlags::inBounds() : GEPNoWrapFlags::none());
  return Fixed.isZero() ? Base : B.CreatePtrAdd(Base, B.getInt(Fixed * Width));
}

Value *LanePlace::load(IRBuilderBase &B, Type *Ty) const {
  LoadInst *All = B.CreateAlignedLoad(FixedVectorType::get(Ty, Width), Address, Alignment);
  All->setAAMetadata(Scopes);
  return createSplit(B, All, Ty);
}

void LanePlace::store(IRBuilderBase &B, Value *V) const {
  B.CreateAlignedStore(createJoin(B, V, Width), Address, Alignment)->setAAMetadata(Scopes);
}

} // namespace kinase
