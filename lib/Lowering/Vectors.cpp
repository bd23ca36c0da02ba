// Spells out LLVM's floating-point reductions and its masked memory operations, lane by lane.

#include "Lowering/Families.h"
#include "Lowering/Rewrite.h"

#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/Analysis/VectorUtils.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/LoopUtils.h"

using namespace llvm;

namespace kinase::lowering {
namespace {

constexpr std::pair<Intrinsic::ID, StringLiteral> Reductions[] = {
    {Intrinsic::vector_reduce_fadd, "fadd"},
    {Intrinsic::vector_reduce_fmul, "fmul"},
    {Intrinsic::vector_reduce_fmax, "fmax"},
    {Intrinsic::vector_reduce_fmin, "fmin"},
    {Intrinsic::vector_reduce_fmaximum, "fmaximum"},
    {Intrinsic::vector_reduce_fminimum, "fminimum"},
};

/// The operands of a load are pointer, mask and fallback; those of a store, value, pointer and
/// mask. LLVM 19 may have an alignment before the mask, so later ones are counted from the end.
struct MaskedAccess {
  Intrinsic::ID ID;
  bool IsStore;
  enum {
    Consecutive, ///< Each lane has its element of an array.
    Scattered,   ///< Each lane has its own pointer.
    Packed,      ///< Each enabled lane has the next element of an array.
  } Addressing;
};

constexpr MaskedAccess MaskedAccesses[] = {
    {Intrinsic::masked_load, false, MaskedAccess::Consecutive},
    {Intrinsic::masked_store, true, MaskedAccess::Consecutive},
    {Intrinsic::masked_gather, false, MaskedAccess::Scattered},
    {Intrinsic::masked_scatter, true, MaskedAccess::Scattered},
    {Intrinsic::masked_expandload, false, MaskedAccess::Packed},
    {Intrinsic::masked_compressstore, true, MaskedAccess::Packed},
};

} // namespace

static bool lowerReduction(CallBase &Call, StringRef Operation) {
  Value *Vector = Call.getArgOperand(Call.arg_size() - 1);
  auto *Ty = dyn_cast<FixedVectorType>(Vector->getType());
  if (!Ty)
    return false;
  Rewrite R(Call);
  R.B.setFastMathFlags(Call.getFastMathFlags());
  Value *Total = Call.arg_size() == 2 ? R.operand(0) : nullptr;
  if (Total && Call.hasAllowReassoc() && isPowerOf2_32(Ty->getNumElements())) {
    Value *Tree =
        getShuffleReduction(R.B, Vector, getArithmeticReductionInstruction(Call.getIntrinsicID()),
                            TargetTransformInfo::ReductionShuffle::SplitHalf);
    R.replaceWith(R.operation(Operation, {Total, Tree}));
    return true;
  }
  for (unsigned Lane : seq(Ty->getNumElements())) {
    Value *Element = R.B.CreateExtractElement(Vector, Lane);
    Total = Total ? R.operation(Operation, {Total, Element}) : Element;
  }
  R.replaceWith(Total);
  return true;
}

/// One lane of `V`, or `V` if it is a scalar. Address arithmetic is redone on scalars, so that the
/// analyses see which object each lane points into.
static Value *getLane(IRBuilderBase &B, Value *V, unsigned Lane) {
  if (!V->getType()->isVectorTy())
    return V;
  if (Value *Splat = getSplatValue(V))
    return Splat;
  auto *GEP = dyn_cast<GEPOperator>(V);
  if (!GEP)
    return B.CreateExtractElement(V, Lane);
  SmallVector<Value *, 4> Indices;
  for (Value *Index : GEP->indices())
    Indices.push_back(getLane(B, Index, Lane));
  return B.CreateGEP(GEP->getSourceElementType(), getLane(B, GEP->getPointerOperand(), Lane),
                     Indices, "", GEP->getNoWrapFlags());
}

/// Runs the code of `Emit` only if `Condition` holds. Returns its result, or else `Otherwise`.
static Value *emitIf(IRBuilderBase &B, Value *Condition, Value *Otherwise,
                     function_ref<Value *()> Emit) {
  if (auto *Known = dyn_cast<ConstantInt>(Condition))
    return Known->isOne() ? Emit() : Otherwise;
  BasicBlock *Head = B.GetInsertBlock();
  BasicBlock::iterator Rest = B.GetInsertPoint();
  Instruction *Then = SplitBlockAndInsertIfThen(Condition, Rest, /*Unreachable=*/false);
  Head->getTerminator()->setDebugLoc(B.getCurrentDebugLocation());
  Then->setDebugLoc(B.getCurrentDebugLocation());
  B.SetInsertPoint(Then);
  Value *Result = Emit();
  B.SetInsertPoint(Rest);
  B.SetCurrentDebugLocation(Then->getDebugLoc());
  if (Result == Otherwise)
    return Result;
  PHINode *Merged = B.CreatePHI(Result->getType(), 2);
  Merged->addIncoming(Result, Then->getParent());
  Merged->addIncoming(Otherwise, Head);
  return Merged;
}

static bool lowerMaskedAccess(CallBase &Call, const MaskedAccess &Access) {
  unsigned PointerIndex = Access.IsStore ? 1 : 0;
  unsigned MaskIndex = Call.arg_size() - (Access.IsStore ? 1 : 2);
  Value *Pointer = Call.getArgOperand(PointerIndex), *Mask = Call.getArgOperand(MaskIndex);
  Value *Data = Call.getArgOperand(Access.IsStore ? 0 : MaskIndex + 1);
  auto *Ty = dyn_cast<FixedVectorType>(Data->getType());
  if (!Ty || !Call.getDataLayout().typeSizeEqualsStoreSize(Ty->getElementType()))
    return false;
  Type *ElementTy = Ty->getElementType();
  Align Alignment = commonAlignment(Call.getParamAlign(PointerIndex).valueOrOne(),
                                    Call.getDataLayout().getTypeStoreSize(ElementTy));

  Rewrite R(Call);
  IRBuilderBase &B = R.B;
  Value *Position = B.getInt64(0);
  for (unsigned Lane : seq(Ty->getNumElements())) {
    Value *Enabled = getLane(B, Mask, Lane);
    Data = emitIf(B, Enabled, Data, [&] {
      Value *Address = Access.Addressing == MaskedAccess::Scattered
                           ? getLane(B, Pointer, Lane)
                           : B.CreateGEP(ElementTy, Pointer, Position);
      if (!Access.IsStore)
        return B.CreateInsertElement(Data, B.CreateAlignedLoad(ElementTy, Address, Alignment),
                                     Lane);
      B.CreateAlignedStore(getLane(B, Data, Lane), Address, Alignment);
      return Data;
    });
    Value *Advances = Access.Addressing == MaskedAccess::Packed ? Enabled : B.getTrue();
    Position = B.CreateAdd(Position, B.CreateZExt(Advances, B.getInt64Ty()));
  }
  R.replaceWith(Access.IsStore ? nullptr : Data);
  return true;
}

bool lowerVectorIntrinsic(CallBase &Call) {
  for (auto [ID, Operation] : Reductions)
    if (ID == Call.getIntrinsicID())
      return lowerReduction(Call, Operation);
  for (const MaskedAccess &Access : MaskedAccesses)
    if (Access.ID == Call.getIntrinsicID())
      return lowerMaskedAccess(Call, Access);
  return false;
}

} // namespace kinase::lowering
