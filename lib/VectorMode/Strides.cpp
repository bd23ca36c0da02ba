#include "VectorMode/Strides.h"

#include "Support/Diagnostics.h"

using namespace llvm;

namespace kinase {

void expectStridedShadowsApart(Instruction &Request, Value *Pointer, ArrayRef<Value *> Shadows,
                               const Target &Machine) {
  static constexpr const char *Cure = "list the shadows after enzyme_dup to make a lane constant";
  IRBuilder<> B(&Request);
  Machine.failIf(B, B.CreateAnd(B.CreateIsNull(Shadows[0]), B.CreateIsNotNull(Pointer)),
                 runTimeMessage({&Request, "a strided shadow is null", Cure}));
  int64_t Stride =
      Shadows[1]->getPointerOffsetFrom(Shadows[0], Request.getDataLayout()).value_or(0);
  if (Stride <= 0)
    return;
  auto Address = [&](Value *V) { return B.CreatePtrToInt(V, B.getInt64Ty()); };
  Value *Distance = Address(Pointer);
  Distance = B.CreateSub(Distance, Address(Shadows[0]));
  Value *Among = B.CreateICmpULT(Distance, B.getInt64(Stride * Shadows.size()));
  Machine.failIf(B, B.CreateAnd(Among, B.CreateIsNull(B.CreateURem(Distance, B.getInt64(Stride)))),
                 runTimeMessage({&Request, "a pointer is one of its own strided shadows", Cure}));
  for (Value *Shadow : Shadows)
    B.CreateAssumption(B.CreateICmpNE(Shadow, Pointer));
}

} // namespace kinase
