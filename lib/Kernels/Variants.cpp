#include "Kernels/Variants.h"

#include "Analysis/Types.h"
#include "Core/Intrinsics.h"
#include "Support/Calls.h"
#include "Support/Functions.h"
#include "Support/Marks.h"
#include "Target/Nvptx/Parts.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Scalar/ADCE.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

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

static const Instruction *findUnrepeatable(const Subject &S) {
  const Instruction *Found = nullptr;
  reaches(*S.F, [&](const Instruction &I) {
    Found = !I.use_empty() && (isa<AtomicRMWInst, AtomicCmpXchgInst>(I) || readsClock(I)) ? &I
                                                                                          : nullptr;
    return Found;
  });
  return Found;
}

static Error refuseUnrepeatable(const Instruction *Found) {
  return refuse({Problem{Found,
                         "the gradient of a launch runs its kernel again, but this value may "
                         "differ then, as it comes from an atomic operation or a clock",
                         isa<AtomicCmpXchgInst>(Found)
                             ? "use atomicAdd, and leave its result unused"
                             : "compute it in a kernel of its own that has only integers, and pass "
                               "it in an array"}});
}

static bool isDirect(const Operand &Each, const Operand::Access &A) {
  return A.Address && getUnderlyingObject(A.Address, 0) == Each.Parameter;
}

static bool isPlainWrite(const Operand &Each, const Operand::Access &A) {
  return A.Writes && isa<StoreInst, MemIntrinsic>(A.At) && isDirect(Each, A);
}

static void clearBeside(Instruction &Write, Value &Start, Value &Shadow) {
  IRBuilder<> B(&Write);
  Value *Offset = createDistance(B, Write.getOperand(isa<StoreInst>(Write)), &Start);
  B.SetInsertPoint(SplitBlockAndInsertIfThen(B.CreateIsNotNull(&Shadow), &Write, false));
  auto *Bulk = dyn_cast<MemIntrinsic>(&Write);
  B.CreateMemSet(B.CreatePtrAdd(&Shadow, Offset), B.getInt8(0),
                 Bulk
                     ? Bulk->getLength()
                     : B.getInt64(Write.getDataLayout().getTypeStoreSize(getLoadStoreType(&Write))),
                 Align(1));
}

static bool canWiden(const Operand &Each) {
  auto IsPlainLoad = [&](const Operand::Access &A) {
    return isa<LoadInst>(A.At) && isDirect(Each, A) &&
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

Error chooseVariants(Subject &S, bool HasGradient) {
  const Instruction *Unrepeatable = findUnrepeatable(S);
  if (Unrepeatable && HasGradient && any_of(S.Operands, std::mem_fn(&Operand::isActive)))
    return refuseUnrepeatable(Unrepeatable);
  for (Operand &Each : S.Operands) {
    auto CanClear = [&](const Operand::Access &A) { return !A.Writes || isPlainWrite(Each, A); };
    if (canWiden(Each))
      Each.Uses |= KinaseWidened;
    if (!Unrepeatable && (Each.Uses & KinaseOnlyIntegers) && (Each.Uses & KinaseWrites) &&
        all_of(Each.Accesses, CanClear))
      Each.Uses |= KinaseClears;
  }
  return Error::success();
}

Function &createVariant(const Subject &S, KinaseKernel Member) {
  int Extras = KinaseClears | (Member == KinaseFastGradient ? KinaseWidened : 0);
  auto HasExtra = [&](const Operand &Each) { return Each.Uses & Extras; };
  SmallVector<Type *> Types(S.F->getFunctionType()->params());
  Types.append(count_if(S.Operands, HasExtra), PointerType::getUnqual(S.F->getContext()));
  Function &F =
      *createFunctionLike(*S.F, FunctionType::get(S.F->getReturnType(), Types, false), "");
  ValueToValueMapTy Map;
  copyBody(*S.F, F, Map);
  Argument *Extra = F.arg_begin() + S.F->arg_size();
  for (const Operand &Each : make_filter_range(S.Operands, HasExtra)) {
    for (const Operand::Access &A : Each.Accesses)
      if (Each.Uses & KinaseWidened)
        widen(*cast<LoadInst>(Map[A.At]), typeOfElement(Each.Elements, F.getContext()),
              *Map[Each.Parameter], *Extra);
      else if (isPlainWrite(Each, A))
        clearBeside(*cast<Instruction>(Map[A.At]), *Map[Each.Parameter], *Extra);
    Extra++;
  }
  for (CallBase *Call : callsIn(F))
    if (Member != KinaseTangentKernel && calledSymbol(*Call) == "vprintf")
      eraseCall(*Call, Constant::getNullValue(Call->getType()));
  for (Argument &A : F.args())
    if (Member == KinaseFastGradient && A.getType()->isPointerTy())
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

void dropUnreadFills(Function &Gradient, FunctionAnalysisManager &Analyses) {
  auto IsFill = [](const Instruction &I) { return marks::Refilled.isOn(I); };
  if (none_of(instructions(Gradient), IsFill))
    return;
  Analyses.invalidate(Gradient, PreservedAnalyses::none());
  Analyses.invalidate(Gradient, ADCEPass().run(Gradient, Analyses));
  const LoopInfo &Loops = Analyses.getResult<LoopAnalysis>(Gradient);
  auto ObjectOf = [](const Instruction &I) {
    return getUnderlyingObject(getLoadStorePointerOperand(&I), /*MaxLookup=*/0);
  };
  for (Instruction &Fill : make_early_inc_range(instructions(Gradient))) {
    const Loop *L = IsFill(Fill) ? Loops.getLoopFor(Fill.getParent()) : nullptr;
    if (L && none_of(instructions(Gradient), [&](const Instruction &I) {
          return isa<LoadInst>(I) && L->contains(&I) && ObjectOf(I) == ObjectOf(Fill);
        }))
      Fill.eraseFromParent();
  }
  Analyses.invalidate(Gradient, PreservedAnalyses::none());
}

} // namespace kinase::cuda
