#include "NormalForm/ConstantWrites.h"

#include "Core/Intrinsics.h"
#include "NormalForm/NormalForm.h"
#include "NormalForm/PrivateCopy.h"
#include "NormalForm/Simplify.h"
#include "NormalForm/TypeTags.h"
#include "Rules/IROperations.h"
#include "Rules/LibraryFunctions.h"
#include "Support/Calls.h"
#include "Support/Functions.h"
#include "Support/Leaves.h"
#include "Support/Marks.h"

#include "llvm/Analysis/AliasAnalysis.h"
#include "llvm/Analysis/InlineCost.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace kinase {

/// The instructions of an inactive function, with its callees, that are looked at.
static constexpr unsigned LargestWriter = 4000;

void clearReturnSlots(Function &F) {
  for (CallBase *Call : callsIn(F)) {
    Function *Callee = Call->getCalledFunction();
    if (!Callee || !Call->hasStructRetAttr() || isForwardingCall(*Call) ||
        !(Callee->isDeclaration() || marks::Inactive.isOn(*Call)))
      continue;
    if (Type *Ty = Call->getParamStructRetType(0); Ty && holdsFloats(Ty)) {
      IRBuilder<> B(Call);
      B.CreateMemSet(Call->getArgOperand(0), B.getInt8(0), F.getDataLayout().getTypeAllocSize(Ty),
                     Call->getParamAlign(0));
    }
  }
}

bool mayBePlainWriter(const Function &Inactive) {
  unsigned Size = 0;
  auto IsTooMuch = [&](const Instruction &I) { return ++Size > LargestWriter || isConvergent(I); };
  return !reaches(Inactive, IsTooMuch) && mayWriteFloats(Inactive);
}

static void inlineAllCalls(Function &F) {
  SmallVector<CallBase *> Calls = callsIn(F);
  for (unsigned Size = 0; !Calls.empty() && Size <= LargestWriter;) {
    CallBase *Call = Calls.pop_back_val();
    Function *Callee = Call->getCalledFunction();
    if (!Callee || !hasUsableBody(*Callee) || findLibraryFunction(*Callee) ||
        !isInlineViable(*Callee).isSuccess())
      continue;
    Size += Callee->getInstructionCount();
    inlineCall(*Call, &Calls);
  }
}

static bool isOwn(const Value *Pointer) {
  const Value *Object = getUnderlyingObject(Pointer);
  return isa<AllocaInst>(Object) || isNoAliasCall(Object);
}

/// The argument or the global that a pointer is reached from.
static const Value *rootOf(const Value *Pointer) {
  SmallVector<const Value *, 2> Objects;
  getUnderlyingObjects(Pointer, Objects);
  const Value *Object = Objects.empty() ? Pointer : Objects.front();
  const auto *Load = dyn_cast<LoadInst>(Object);
  return Load ? getUnderlyingObject(Load->getPointerOperand()) : Object;
}

/// Whether the instruction may change or free what a pointer of the caller's leads to.
static bool mayMovePointers(const Instruction &I) {
  if (isa<StoreInst>(I))
    return I.getOperand(0)->getType()->isPtrOrPtrVectorTy() && !isOwn(I.getOperand(1));
  const auto *Call = dyn_cast<CallBase>(&I);
  if (!Call)
    return I.isAtomic() && I.mayWriteToMemory() && !isa<FenceInst>(I) && !I.use_empty();
  if (isa<IntrinsicInst>(Call) || Call->doesNotReturn())
    return false;
  const LibraryFunction *Known = findLibraryFunction(*Call);
  return Known ? Known->K == LibraryFunction::Release && !isOwn(Call->getArgOperand(Known->First))
               : !Call->getCalledFunction() || Call->hasFnAttr(Attribute::ReturnsTwice);
}

static bool overwritesFloats(const Instruction &I) {
  if (const auto *Bulk = dyn_cast<MemIntrinsic>(&I))
    return !isOwn(Bulk->getRawDest());
  return isa<StoreInst>(I) && holdsFloats(I.getOperand(0)->getType()) && !isOwn(I.getOperand(1));
}

/// Whether the function reads floats where it writes some. It may then put back what was there.
static bool updatesFloats(const Function &F) {
  SmallPtrSet<const Value *, 4> Written;
  for (const Instruction &I : instructions(F))
    if (overwritesFloats(I))
      Written.insert(rootOf(I.getOperand(isa<StoreInst>(I))));
  return any_of(instructions(F), [&](const Instruction &I) {
    const auto *Copy = dyn_cast<MemTransferInst>(&I);
    return (Copy || (isa<LoadInst>(I) && holdsFloats(I.getType()))) &&
           Written.contains(rootOf(I.getOperand(Copy ? 1 : 0)));
  });
}

static void detachOperand(Instruction &I, unsigned Index) {
  IRBuilder<> B(&I);
  Values Leaves = unpack(B, I.getOperand(Index));
  for (Value *&V : Leaves)
    V = isa<ConstantData>(V) ? V : createDetach(B, V);
  I.setOperand(Index, pack(B, I.getOperand(Index)->getType(), Leaves));
}

bool turnIntoConstantWriter(Function &Copy, FunctionAnalysisManager &Analyses) {
  inlineAllCalls(Copy);
  locateCalls(Copy);
  tidy(Copy, Analyses);
  simplify(Copy, Analyses);
  if (any_of(instructions(Copy), mayMovePointers) ||
      none_of(instructions(Copy), overwritesFloats) || updatesFloats(Copy))
    return false;
  for (Instruction &I : make_early_inc_range(instructions(Copy)))
    if (isa<MemTransferInst>(I) || isa<AtomicRMWInst>(I))
      detachOperand(I, 1);
    else if (isa<StoreInst, ReturnInst>(I) && I.getNumOperands() &&
             !(isa<StoreInst>(I) && I.getOperand(0)->getType()->isPointerTy()))
      detachOperand(I, 0);
    else if (isa<CallBase>(I) && !isa<IntrinsicInst>(I) && !isDetach(I) && !findScalarRule(I) &&
             !findLibraryFunction(I))
      marks::Inactive.set(cast<CallBase>(I));
  locateCalls(Copy);
  Analyses.invalidate(Copy, PreservedAnalyses::none());
  return true;
}

} // namespace kinase
