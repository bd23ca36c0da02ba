#include "Shadow/Sums.h"

#include "Core/Intrinsics.h"
#include "Rules/BitOperations.h"
#include "Rules/ChainRule.h"
#include "Support/Diagnostics.h"

using namespace llvm;

namespace kinase {

Value *Summer::add(Value *Left, Value *Right, Type *FloatTy) const {
  Type *Ty = Left->getType(), *FloatsTy = floatsIn(Ty, FloatTy, Source.getDataLayout());
  Left = reinterpret(B, Left, FloatsTy);
  Right = reinterpret(B, Right, FloatsTy);
  if (FloatTy->isFloatingPointTy())
    return reinterpret(B, createSum(B, Left, Right), Ty);
  auto Counts = [&](Value *V) {
    return B.CreateIsNotNull(FloatTy->isIntegerTy(32) ? B.CreateShl(V, 1) : V);
  };
  Value *Clash = B.CreateAnd(Counts(Left), Counts(Right));
  Machine.failIf(
      B, FloatsTy->isVectorTy() ? B.CreateOrReduce(Clash) : Clash,
      runTimeMessage({&Source, "two gradients meet in bytes whose floating-point type is unclear",
                      "copy the data through pointers of its real type"}));
  // A negative zero gives way. A positive one stays, as an outer derivative may find a change
  // there.
  auto Beside = [&](Value *V, Value *Other) {
    Value *GivesWay = B.CreateAnd(B.CreateIsNotNull(V), Counts(Other));
    return FloatTy->isIntegerTy(32) ? B.CreateSelect(GivesWay, Constant::getNullValue(FloatsTy), V)
                                    : V;
  };
  return reinterpret(B, createMerge(B, Beside(Left, Right), Beside(Right, Left)), Ty);
}

void Summer::expectWhole(Value *Adjoint, Type *FloatTy) const {
  Type *FloatsTy = floatsIn(Adjoint->getType(), FloatTy, Source.getDataLayout());
  Value *IsPiece = B.createIsFPClass(reinterpret(B, Adjoint, FloatsTy), fcSubnormal);
  Machine.failIf(B, FloatsTy->isVectorTy() ? B.CreateOrReduce(IsPiece) : IsPiece,
                 runTimeMessage({&Source,
                                 "the low and the high bits of a float are taken in different "
                                 "places, so its gradient can't be summed",
                                 "take all pieces from one copy of the bits"}));
}

Value *Summer::addWhereNonZero(Value *Old, Value *Change, Type *FloatTy) const {
  if (!FloatTy->isFloatingPointTy())
    return add(Old, Change, FloatTy);
  Type *Ty = Old->getType(), *FloatsTy = floatsIn(Ty, FloatTy, Source.getDataLayout());
  Old = reinterpret(B, Old, FloatsTy);
  Change = reinterpret(B, Change, FloatsTy);
  Value *Sum = createSum(B, Old, Change);
  Value *IsZero = B.CreateFCmpOEQ(Change, Constant::getNullValue(FloatsTy));
  return reinterpret(B, createGraft(B, B.CreateSelect(IsZero, Old, Sum), Sum), Ty);
}

void Summer::addAtomically(Value *Shadow, Value *Change, Type *FloatTy,
                           const AAMDNodes &Scopes) const {
  const DataLayout &DL = Source.getDataLayout();
  bool IsTyped = Change->getType()->getScalarType() == FloatTy;
  Change = reinterpret(B, Change, floatsIn(Change->getType(), FloatTy, DL));
  auto *Vector = dyn_cast<FixedVectorType>(Change->getType());
  for (unsigned Index : seq(Vector ? Vector->getNumElements() : 1)) {
    Value *Term = Vector ? B.CreateExtractElement(Change, Index) : Change;
    if (!FloatTy->isFloatingPointTy()) {
      Machine.failIf(B, B.CreateIsNotNull(Term),
                     runTimeMessage({&Source, "threads share bytes of unclear floating-point type",
                                     "copy the data through pointers of its real type"}));
      continue;
    }
    // A negative zero leaves the bits of a lane that is no float as they are.
    if (Constant *Zero = ConstantFP::getNegativeZero(FloatTy); !IsTyped)
      Term = createGraft(B, B.CreateSelect(B.CreateFCmpOEQ(Term, Zero), Zero, Term), Term);
    Machine.accumulate(B, Index ? B.CreateConstGEP1_64(FloatTy, Shadow, Index) : Shadow,
                       DL.getABITypeAlign(FloatTy), Term, Scopes, Concurrency::Threads);
  }
}

} // namespace kinase
