#include "Support/Leaves.h"

#include "llvm/Analysis/ValueTracking.h"

using namespace llvm;

namespace kinase {

SmallVector<Leaf, 2> leavesOf(Type *Ty) {
  if (Ty->isVoidTy())
    return {};
  if (!Ty->isAggregateType())
    return {{Ty, {}}};
  SmallVector<Leaf, 2> Leaves;
  unsigned Count = Ty->isStructTy() ? Ty->getStructNumElements() : Ty->getArrayNumElements();
  for (unsigned Index = 0; Index < Count; Index++)
    for (Leaf &L : leavesOf(ExtractValueInst::getIndexedType(Ty, Index))) {
      L.Indices.insert(L.Indices.begin(), Index);
      Leaves.push_back(std::move(L));
    }
  return Leaves;
}

uint64_t offsetOf(const Leaf &L, Type *Whole, const DataLayout &DL) {
  Type *Int32 = Type::getInt32Ty(Whole->getContext());
  Values Indices = {ConstantInt::get(Int32, 0)};
  for (unsigned Index : L.Indices)
    Indices.push_back(ConstantInt::get(Int32, Index));
  return DL.getIndexedOffsetInType(Whole, Indices);
}

Values suppliedLeaves(Value *Operand) {
  Values Result;
  for (const Leaf &L : leavesOf(Operand->getType())) {
    Value *V = FindInsertedValue(Operand, L.Indices);
    Result.push_back(V ? V : PoisonValue::get(L.Ty));
  }
  return Result;
}

Values suppliedLeaves(const CallBase &Call) {
  Values Result;
  for (Value *Operand : Call.args())
    Result.append(suppliedLeaves(Operand));
  return Result;
}

Values receivedLeaves(Value *V) {
  Values Result;
  for (const Leaf &L : leavesOf(V->getType())) {
    Result.push_back(L.Indices.empty() ? V : nullptr);
    if (!L.Indices.empty())
      for (User *U : V->users())
        if (auto *Extract = dyn_cast<ExtractValueInst>(U))
          if (Extract->getIndices() == ArrayRef(L.Indices))
            Result.back() = Extract;
  }
  return Result;
}

Values receivedLeaves(Function &F) {
  Values Result;
  for (Argument &Parameter : F.args())
    Result.append(receivedLeaves(&Parameter));
  return Result;
}

Values returnedLeaves(Function &F) {
  for (BasicBlock &Block : reverse(F))
    if (auto *Return = dyn_cast<ReturnInst>(Block.getTerminator()))
      return Return->getReturnValue() ? suppliedLeaves(Return->getReturnValue()) : Values();
  return {};
}

Values unpack(IRBuilderBase &B, Value *V) {
  Values Result;
  for (const Leaf &L : leavesOf(V->getType()))
    Result.push_back(L.Indices.empty() ? V : B.CreateExtractValue(V, L.Indices));
  return Result;
}

Value *pack(IRBuilderBase &B, Type *Ty, ArrayRef<Value *> Leaves) {
  if (!Ty->isAggregateType())
    return Leaves.front();
  Value *Result = PoisonValue::get(Ty);
  for (auto [L, V] : zip_equal(leavesOf(Ty), Leaves))
    Result = B.CreateInsertValue(Result, V, L.Indices);
  return Result;
}

Type *packedType(LLVMContext &Context, ArrayRef<Type *> Leaves) {
  if (Leaves.empty())
    return Type::getVoidTy(Context);
  return Leaves.size() == 1 ? Leaves.front() : StructType::get(Context, Leaves);
}

ReturnInst *createReturn(IRBuilderBase &B, ArrayRef<Value *> Leaves) {
  Type *Ty = B.getCurrentFunctionReturnType();
  return Ty->isVoidTy() ? B.CreateRetVoid() : B.CreateRet(pack(B, Ty, Leaves));
}

} // namespace kinase
