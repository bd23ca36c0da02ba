#include "Kernels/Variants.h"

#include "Analysis/Types.h"
#include "Core/Intrinsics.h"
#include "Support/Calls.h"
#include "Support/Functions.h"
#include "Target/Nvptx/Parts.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"

using namespace llvm;

namespace kinase::cuda {

static bool readsClock(const Instruction &I) {
  const auto *Call = dyn_cast<CallBase>(&I);
  StringRef Name = Call && Call->isInlineAsm()
                       ? StringRef(cast<InlineAsm>(Call->getCalledOperand())->getAsmString())
                       : calledSymbol(I);
  return any_of(ArrayRef<StringRef>{"sreg.clock", "%clock", "globaltimer", "smid"},
                [&](StringRef Word) { return Name.contains(Word); });
}

Error checkRepeatable(const Subject &S) {
  const Instruction *Found = nullptr;
  reaches(*S.F, [&](const Instruction &I) {
    Found = !I.use_empty() && (isa<AtomicRMWInst, AtomicCmpXchgInst>(I) || readsClock(I)) ? &I
                                                                                          : nullptr;
    return Found;
  });
  if (!Found)
    return Error::success();
  return refuse({Problem{Found,
                         "the gradient of a launch runs its kernel again, but this value may "
                         "differ then, as it comes from an atomic operation or a clock",
                         "compute it in a kernel of its own that is marked inactive, and pass it "
                         "in an array"}});
}

static Function &createVariant(const Subject &S, unsigned MorePointers, ValueToValueMapTy &Map) {
  SmallVector<Type *> Types(S.F->getFunctionType()->params());
  Types.append(MorePointers, PointerType::getUnqual(S.F->getContext()));
  Function &F =
      *createFunctionLike(*S.F, FunctionType::get(S.F->getReturnType(), Types, false), "");
  copyBody(*S.F, F, Map);
  for (CallBase *Call : callsIn(F))
    if (calledSymbol(*Call) == "vprintf")
      eraseCall(*Call, Constant::getNullValue(Call->getType()));
  return F;
}

Function &createGeneralVariant(const Subject &S) {
  ValueToValueMapTy Map;
  return createVariant(S, 0, Map);
}

static bool canWiden(const Operand &Each) {
  auto IsPlainLoad = [&](const Operand::Access &A) {
    return isa<LoadInst>(A.At) && A.Address &&
           getUnderlyingObject(A.Address, 0) == Each.Parameter &&
           A.At->getType()->getPrimitiveSizeInBits() % 16 == 0 && !A.At->getType()->isPointerTy();
  };
  auto Repeats = [](const Operand::Access &A) { return nvptx::mayRepeat(*A.At); };
  return (Each.Elements == KinaseHalf || Each.Elements == KinaseBFloat) && Each.isActive() &&
         !(Each.Uses & KinaseScalar) && all_of(Each.Accesses, IsPlainLoad) &&
         ((Each.Uses & KinaseCommon) || any_of(Each.Accesses, Repeats));
}

/// The floats are loaded only for their derivatives, so in the end they are not loaded at all.
static void widen(LoadInst &Load, Type *Half, Value &Narrow, Value &Wide) {
  wrapUses(Load, [&](IRBuilderBase &B) {
    unsigned Count = Load.getType()->getPrimitiveSizeInBits() / 16;
    Value *Offset = B.CreateShl(createDistance(B, Load.getPointerOperand(), &Narrow), 1);
    Value *First = B.CreatePtrAdd(&Wide, Offset);
    auto Graft = [&](Value *Exact, unsigned Index) {
      Value *Float =
          B.CreateLoad(B.getFloatTy(), B.CreateConstGEP1_32(B.getFloatTy(), First, Index));
      return createGraft(B, Exact, B.CreateFPTrunc(Float, Half));
    };
    Value *Halves = B.CreateBitCast(&Load, Count == 1 ? Half : FixedVectorType::get(Half, Count));
    for (unsigned Index : seq(Count))
      Halves = Count == 1 ? Graft(Halves, 0)
                          : B.CreateInsertElement(
                                Halves, Graft(B.CreateExtractElement(Halves, Index), Index), Index);
    return B.CreateBitCast(Halves, Load.getType());
  });
}

Function &createFastVariant(Subject &S) {
  ValueToValueMapTy Map;
  Function &F = createVariant(S, count_if(S.Operands, canWiden), Map);
  unsigned Next = S.F->arg_size();
  for (Operand &Each : make_filter_range(S.Operands, canWiden)) {
    Each.Uses |= KinaseWidened;
    for (const Operand::Access &A : Each.Accesses)
      widen(*cast<LoadInst>(Map[A.At]), typeOfElement(Each.Elements, F.getContext()),
            *Map[Each.Parameter], *F.getArg(Next));
    Next++;
  }
  for (Argument &A : F.args())
    if (A.getType()->isPointerTy())
      A.addAttr(Attribute::NoAlias);
  return F;
}

bool dropWrites(Argument &Output) {
  bool AreGone = true;
  for (Instruction &I : make_early_inc_range(instructions(*Output.getParent()))) {
    auto *Call = dyn_cast<CallBase>(&I);
    for (Use &U : I.operands()) {
      SmallVector<const Value *, 2> Objects;
      if (U->getType()->isPointerTy() && I.mayWriteToMemory())
        getUnderlyingObjects(U, Objects, nullptr, /*MaxLookup=*/0);
      if (!is_contained(Objects, &Output))
        continue;
      Function *Callee = calledFunction(I);
      if (Objects.size() == 1 && U == destinationOf(I) && I.use_empty()) {
        I.eraseFromParent();
        break;
      }
      AreGone &= Objects.size() == 1 && Callee && Callee->hasOneUse() &&
                 Callee->hasLocalLinkage() &&
                 dropWrites(*Callee->getArg(Call->getArgOperandNo(&U)));
    }
  }
  return AreGone;
}

} // namespace kinase::cuda
