#include "Library/Cuda/Families.h"

#include "Support/Leaves.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/Support/xxhash.h"

using namespace llvm;

namespace kinase::cuda {

MapVector<Function *, Family> findFamilies(Module &M) {
  MapVector<Function *, Family> Families;
  GlobalVariable *All = M.getGlobalVariable("llvm.global.annotations");
  if (!All || !All->hasInitializer())
    return Families;
  for (Value *Each : All->getInitializer()->operands()) {
    auto &Annotation = *cast<Constant>(Each);
    auto *Member = dyn_cast<Function>(Annotation.getOperand(0));
    StringRef Text;
    if (!Member || !getConstantStringInfo(Annotation.getOperand(1), Text) ||
        !Text.consume_front(MemberAnnotation))
      continue;
    auto [Pointees, Symbol] = Text.drop_front().split(':');
    Function *Primal = M.getFunction(Symbol);
    if (!Symbol.empty() && (!Primal || Primal->isDeclaration()))
      continue;
    Families[Primal][hexDigitValue(Text.front())] = Member;
    Families[Primal].Pointees = Pointees;
  }
  Function *Sum = Families.lookup(nullptr)[KinaseSumKernel];
  for (Family &Members : make_second_range(Families))
    Members[KinaseSumKernel] = Sum;
  return Families;
}

SmallVector<Scalar> scalarsOf(ArrayRef<Type *> Parameters, const DataLayout &DL) {
  SmallVector<Scalar> Scalars;
  for (unsigned Index : seq<unsigned>(Parameters.size())) {
    Type *Whole = Parameters[Index];
    uint64_t Covered = 0;
    auto CoverUpTo = [&](uint64_t End) {
      for (uint64_t Bytes = 0; Covered < End; Covered += Bytes) {
        Bytes = bit_floor(std::min(End - Covered, MinAlign(Covered, 8)));
        Scalars.push_back({Type::getIntNTy(Whole->getContext(), 8 * Bytes), Index, Covered});
      }
    };
    for (const Leaf &L : leavesOf(Whole)) {
      Type *Ty = L.Ty->getScalarType();
      uint64_t Start = offsetOf(L, Whole, DL), Bytes = DL.getTypeStoreSize(Ty);
      if (Bytes > sizeof(uint64_t) || Ty->isIntegerTy(1))
        continue;
      for (CoverUpTo(Start); Covered < Start + DL.getTypeStoreSize(L.Ty); Covered += Bytes)
        Scalars.push_back({Ty, Index, Covered});
    }
    CoverUpTo(DL.getTypeAllocSize(Whole));
  }
  return Scalars;
}

int elementOf(const Type *Ty) {
  return Ty->isHalfTy()     ? KinaseHalf
         : Ty->isBFloatTy() ? KinaseBFloat
         : Ty->isFloatTy()  ? KinaseSingle
         : Ty->isDoubleTy() ? KinaseDouble
                            : 0;
}

Type *typeOfElement(int Element, LLVMContext &Context) {
  for (Type *Ty : {Type::getHalfTy(Context), Type::getBFloatTy(Context), Type::getFloatTy(Context),
                   Type::getDoubleTy(Context)})
    if (elementOf(Ty) == Element)
      return Ty;
  return nullptr;
}

Type *Family::pointeeOf(unsigned Parameter, LLVMContext &Context) const {
  return Parameter < Pointees.size() ? typeOfElement(Pointees[Parameter] - '0', Context) : nullptr;
}

uint64_t hashOfName(const GlobalVariable &Variable) {
  // With relocatable device code, a static variable has a suffix on the device.
  return xxh3_64bits(Variable.getName().split("__static__").first);
}

} // namespace kinase::cuda
