// `dynamic_cast` returns null or a pointer into the object that it was given. Writing the result as
// an offset from the operand says so, and gives the shadow pointer the same offset.

#include "Core/Intrinsics.h"
#include "Lowering/Families.h"
#include "Lowering/Rewrite.h"

#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;

namespace kinase::lowering {

static constexpr StringLiteral CastFunction = "__dynamic_cast";
/// The type information of every class with several or virtual bases points to this.
static constexpr StringLiteral MultipleBasesTable = "_ZTVN10__cxxabiv121__vmi_class_type_infoE";

/// The last operand, if it is not negative, is where the source class lies in the target class.
/// That settles a cast downward. A cast sideways, from another copy of the same base, lands
/// elsewhere, but it takes a class with several bases.
static Constant *predictOffset(const CallBase &Call) {
  auto *Hint = dyn_cast<ConstantInt>(Call.getArgOperand(3));
  if (!Hint || Hint->isNegative() || Call.getModule()->getNamedValue(MultipleBasesTable))
    return nullptr;
  return ConstantExpr::getNeg(Hint);
}

static void trapIf(IRBuilderBase &B, Value *Condition) {
  DebugLoc Location = B.getCurrentDebugLocation();
  BasicBlock::iterator Rest = B.GetInsertPoint();
  B.SetInsertPoint(SplitBlockAndInsertIfThen(Condition, Rest, /*Unreachable=*/true));
  B.SetCurrentDebugLocation(Location);
  B.CreateIntrinsic(B.getVoidTy(), Intrinsic::trap, {});
  B.SetInsertPoint(Rest);
  B.SetCurrentDebugLocation(Location);
}

bool lowerDynamicCast(CallBase &Call) {
  if (Call.getCalledOperand()->getName() != CastFunction || Call.arg_size() != 4 ||
      !Call.getType()->isPointerTy() || Call.getArgOperand(0)->getType() != Call.getType() ||
      !Call.getArgOperand(3)->getType()->isIntegerTy())
    return false;
  Rewrite R(Call);
  IRBuilderBase &B = R.B;
  Value *Object = R.operand(0);
  Type *OffsetTy = R.operand(3)->getType();
  Value *Succeeded = B.CreateIsNotNull(&R.Call);
  Value *From = B.CreatePtrToInt(createDetach(B, Object), OffsetTy);
  Value *Offset = B.CreateSub(B.CreatePtrToInt(&R.Call, OffsetTy), From);
  // A constant offset keeps the object's fields apart in type analysis. It can be wrong only for a
  // class that this module has never seen, and then it must not go unnoticed.
  if (Constant *Predicted = predictOffset(R.Call)) {
    trapIf(B, B.CreateAnd(Succeeded, B.CreateICmpNE(Offset, Predicted)));
    Offset = Predicted;
  }
  R.wrapIn(B.CreateSelect(Succeeded, B.CreatePtrAdd(Object, Offset),
                          Constant::getNullValue(Object->getType())));
  return true;
}

} // namespace kinase::lowering
