// Gives each sum into a shadow the cheapest form that is safe:
//  1. a plain update, in memory that is the thread's own or that it has just written;
//  2. a running sum in a register, where the address is added to again and again;
//  3. a plain update, in launches where the address belongs to one thread;
//  4. one atomic for the lanes of a warp that have the same address, where that is likely;
//  5. an atomic.
#include "Target/Nvptx/Sums.h"

#include "Rules/ChainRule.h"
#include "Support/Diagnostics.h"
#include "Target/Nvptx/Parts.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/IntrinsicsNVPTX.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;

namespace kinase::nvptx {

static cl::opt<bool> ConcurrentKernels(
    "kinase-concurrent-kernels",
    cl::desc("Keep all sums into global shadows atomic, as other kernels add to them meanwhile"));

SmallVector<AtomicRMWInst *> pendingSumsIn(Function &F) {
  SmallVector<AtomicRMWInst *> Sums;
  for (Instruction &I : instructions(F))
    if (isPendingSum(I))
      Sums.push_back(cast<AtomicRMWInst>(&I));
  return Sums;
}

static bool allObjects(const AtomicRMWInst &Sum, function_ref<bool(const Value *)> Test) {
  SmallVector<const Value *, 2> Objects;
  getUnderlyingObjects(Sum.getPointerOperand(), Objects, nullptr, /*MaxLookup=*/0);
  return all_of(Objects,
                [&](const Value *Object) { return isa<UndefValue>(Object) || Test(Object); });
}

static bool isLocal(const Value *Object) { return isa<AllocaInst>(Object); }

/// What a launch gives a kernel is in global memory.
static bool isNeverLocal(const Value *Object) {
  const auto *Load = dyn_cast<LoadInst>(Object);
  const auto *Parameter =
      dyn_cast<Argument>(Load ? Load->getPointerOperand()->stripInBoundsConstantOffsets() : Object);
  return isa<GlobalVariable>(Object) ||
         (Parameter && isKernel(*Parameter->getParent()) &&
          (Load ? Parameter->hasByValAttr() && Parameter->onlyReadsMemory()
                : !Parameter->hasByValAttr()));
}

/// Another thread that added there before the next barrier would race with the store.
static bool followsOwnStore(const AtomicRMWInst &Sum) {
  constexpr unsigned MostScanned = 64;
  const Instruction *I = Sum.getPrevNode();
  for (unsigned Count = 0; I && Count < MostScanned; I = I->getPrevNode(), Count++) {
    if (const auto *Store = dyn_cast<StoreInst>(I);
        Store && Store->isSimple() && Store->getPointerOperand() == Sum.getPointerOperand() &&
        getLoadStoreType(Store) == Sum.getType())
      return true;
    if (isa<CallBase, FenceInst>(I) && I->mayHaveSideEffects())
      return false;
  }
  return false;
}

/// Whether neighbouring warp lanes are likely to have different values. A wrong guess only costs
/// time.
static bool differsByWarpLane(const Value *V, SmallPtrSetImpl<const Value *> &Seen) {
  const auto *I = dyn_cast<Instruction>(V);
  if (!I)
    return isa<Argument>(V) && !isKernel(*cast<Argument>(V)->getParent());
  if (!Seen.insert(I).second)
    return false;
  if (std::optional<Coordinate> C = coordinateOf(*I))
    return C == Coordinate::ThreadX;
  const auto *Call = dyn_cast<IntrinsicInst>(I);
  if (isa<AllocaInst, AtomicRMWInst>(I) || (isa<CallBase>(I) && !Call) ||
      (Call && Call->getIntrinsicID() == Intrinsic::nvvm_read_ptx_sreg_laneid))
    return true;
  if (is_contained({Instruction::UDiv, Instruction::SDiv}, I->getOpcode()) ||
      is_contained({Instruction::LShr, Instruction::AShr}, I->getOpcode()))
    return false;
  return any_of(I->operands(),
                [&](const Value *Operand) { return differsByWarpLane(Operand, Seen); });
}

static void addPlainly(AtomicRMWInst &Sum, Instruction *At) {
  IRBuilder<> B(At);
  B.SetCurrentDebugLocation(Sum.getDebugLoc());
  Value *Old = B.CreateAlignedLoad(Sum.getType(), Sum.getPointerOperand(), Sum.getAlign());
  B.CreateAlignedStore(createSum(B, Old, Sum.getValOperand()), Sum.getPointerOperand(),
                       Sum.getAlign());
}

static void addPlainlyIf(AtomicRMWInst &Sum, Value *Condition) {
  Instruction *Then = nullptr, *Else = nullptr;
  SplitBlockAndInsertIfThenElse(Condition, &Sum, &Then, &Else);
  addPlainly(Sum, Then);
  Sum.moveBefore(*Else->getParent(), Else->getIterator());
}

namespace {
struct Choice {
  AtomicRMWInst *Sum;
  Value *Owned;
  bool MayBeLocal, ByWarp, SameAddress;
};
} // namespace

static void emit(const Choice &C) {
  AtomicRMWInst &Sum = *C.Sum;
  if (C.Owned)
    addPlainlyIf(Sum, C.Owned);
  Value *Address = IRBuilder<>(&Sum).CreateAddrSpaceCast(Sum.getPointerOperand(),
                                                         PointerType::getUnqual(Sum.getContext()));
  if (IRBuilder<> B(&Sum); C.MayBeLocal)
    addPlainlyIf(Sum, B.CreateIntrinsic(B.getInt1Ty(), Intrinsic::nvvm_isspacep_local, Address));
  if (!C.ByWarp)
    return Sum.setSyncScopeID(Sum.getContext().getOrInsertSyncScopeID("device"));
  IRBuilder<> B(&Sum);
  callRuntime(B, Twine("kinase_add_by_warp_") + (Sum.getType()->isFloatTy() ? "float" : "double"),
              B.getVoidTy(), {Address, Sum.getValOperand(), B.getInt32(C.SameAddress)});
  Sum.getFunction()->setConvergent();
  Sum.eraseFromParent();
}

static void remarkOn(const Choice &C) {
  remark(*C.Sum, "DeviceSum",
         C.Owned    ? "this sum into a shadow is plain in launches that give each thread its own "
                      "address, and atomic in others"
         : C.ByWarp ? "this sum into a shadow takes one atomic for each warp and address"
                    : "this sum into a shadow is atomic, as other threads may have its address");
}

void lowerSums(Function &F, FunctionAnalysisManager &Analyses) {
  constexpr unsigned FirstWithMatch = 70;
  for (AtomicRMWInst *Sum : pendingSumsIn(F))
    if (allObjects(*Sum, isLocal) || followsOwnStore(*Sum)) {
      addPlainly(*Sum, Sum);
      Sum->eraseFromParent();
    }
  if (pendingSumsIn(F).empty())
    return;
  Launch Start(F);
  Analyses.invalidate(F, PreservedAnalyses::none());
  SmallPtrSet<AtomicRMWInst *, 4> Rare = keepSumsInRegisters(F, Start, Analyses);
  Owners Owned = isKernel(F) ? findOwners(F, Start, Analyses) : Owners();

  SmallVector<Choice> Choices;
  for (AtomicRMWInst *Sum : pendingSumsIn(F)) {
    SmallPtrSet<const Value *, 16> Seen;
    Value *Address = Sum->getPointerOperand();
    bool ByWarp = !Rare.contains(Sum) && architectureOf(*F.getParent()) >= FirstWithMatch &&
                  Sum->getType()->getScalarSizeInBits() >= 32 && !differsByWarpLane(Address, Seen);
    Choices.push_back(
        {Sum, !ConcurrentKernels || allObjects(*Sum, isShared) ? Owned.lookup(Sum) : nullptr,
         !allObjects(*Sum, isNeverLocal), ByWarp, Start.uniform(Address) != nullptr});
    if (wantsRemarks(F.getContext()) && !Rare.contains(Sum))
      remarkOn(Choices.back());
  }
  for (const Choice &C : Choices)
    emit(C);
}

} // namespace kinase::nvptx
