// Gives each sum into a shadow the cheapest form that is safe:
//  1. a plain update, in memory that is the thread's own or that it has just written;
//  2. a running sum in a register, where the address is added to again and again;
//  3. a plain update, in launches where the address belongs to one thread;
//  4. one atomic for the lanes of a warp that have the same address, where that is likely;
//  5. an atomic.
// The exchanges that take adjoints from shadows have the forms 1, 3 and 5.
#include "Rules/ChainRule.h"
#include "Support/Diagnostics.h"
#include "Support/Marks.h"
#include "Target/Nvptx/Parts.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/IntrinsicsNVPTX.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace kinase::nvptx {

static cl::opt<bool> ConcurrentKernels(
    "kinase-concurrent-kernels", cl::init(true),
    cl::desc("Whether other kernels may add to the shadows of a request in a kernel meanwhile"));

static bool allObjects(const AtomicRMWInst &Sum, function_ref<bool(const Value *)> Test) {
  SmallVector<const Value *, 2> Objects;
  getUnderlyingObjects(Sum.getPointerOperand(), Objects, nullptr, /*MaxLookup=*/0);
  return all_of(Objects,
                [&](const Value *Object) { return isa<UndefValue>(Object) || Test(Object); });
}

static bool isLocal(const Value *Object) { return isa<AllocaInst>(Object); }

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
static bool differsByWarpLane(const Value *Address) {
  auto Differs = [](const Value *V) {
    return coordinateOf(*V) == Coordinate::ThreadX || isa<AllocaInst, AtomicRMWInst>(V) ||
           (isa<Argument>(V) && !isKernel(*cast<Argument>(V)->getParent())) ||
           (isa<CallBase>(V) && !isa<IntrinsicInst>(V)) ||
           match(V, m_Intrinsic<Intrinsic::nvvm_read_ptx_sreg_laneid>());
  };
  return isComputedFrom(
      Address, Differs,
      {Instruction::SDiv, Instruction::UDiv, Instruction::LShr, Instruction::AShr});
}

static Value *addPlainly(AtomicRMWInst &Sum, Instruction *At) {
  IRBuilder<> B(At);
  B.SetCurrentDebugLocation(Sum.getDebugLoc());
  Value *Old = B.CreateAlignedLoad(Sum.getType(), Sum.getPointerOperand(), Sum.getAlign());
  B.CreateAlignedStore(isTake(Sum) ? Sum.getValOperand() : createSum(B, Old, Sum.getValOperand()),
                       Sum.getPointerOperand(), Sum.getAlign());
  return Old;
}

static void addPlainlyIf(AtomicRMWInst &Sum, Value *Condition) {
  Instruction *Then = nullptr, *Else = nullptr;
  SplitBlockAndInsertIfThenElse(Condition, &Sum, &Then, &Else);
  Value *Old = addPlainly(Sum, Then);
  Sum.moveBefore(*Else->getParent(), Else->getIterator());
  if (Sum.use_empty())
    return;
  PHINode *Result = PHINode::Create(Sum.getType(), 2, "", Then->getSuccessor(0)->begin());
  Sum.replaceAllUsesWith(Result);
  Result->addIncoming(Old, Then->getParent());
  Result->addIncoming(&Sum, Else->getParent());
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
  callRoutine(B,
              Sum.getType()->isFloatTy() ? "kinase_add_by_warp_float" : "kinase_add_by_warp_double",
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

static SmallVector<AtomicRMWInst *> pendingUpdatesIn(Function &F) {
  SmallVector<AtomicRMWInst *> Found = pendingSumsIn(F);
  for (Instruction &I : make_filter_range(instructions(F), isTake))
    Found.push_back(cast<AtomicRMWInst>(&I));
  return Found;
}

void lowerSums(Function &F, FunctionAnalysisManager &Analyses) {
  for (AtomicRMWInst *Sum : pendingUpdatesIn(F))
    if (allObjects(*Sum, isLocal) || followsOwnStore(*Sum)) {
      Sum->replaceAllUsesWith(addPlainly(*Sum, Sum));
      Sum->eraseFromParent();
    }
  if (pendingUpdatesIn(F).empty())
    return;
  Launch Start(F);
  Analyses.invalidate(F, PreservedAnalyses::none());
  SmallPtrSet<AtomicRMWInst *, 4> Rare = keepSumsInRegisters(F, Start, Analyses);
  Owners Owned = isKernel(F) ? findOwners(F, Start, Analyses) : Owners();

  // What a launch gives a kernel is in global memory, but for a struct that it passes by value.
  auto IsNeverLocal = [&](const Value *Object) {
    return isa<GlobalVariable, Argument, LoadInst>(Object) &&
           Start.uniform(const_cast<Value *>(Object)) &&
           !(isa<Argument>(Object) && cast<Argument>(Object)->hasByValAttr());
  };
  bool IsAlone = !ConcurrentKernels || marks::HostLaunched.isOn(F);
  SmallVector<Choice> Choices;
  for (AtomicRMWInst *Sum : pendingUpdatesIn(F)) {
    Value *Address = Sum->getPointerOperand();
    bool IsTake = isTake(*Sum);
    bool ByWarp = !IsTake && !Rare.contains(Sum) && architectureOf(*F.getParent()) >= Volta &&
                  Sum->getType()->getScalarSizeInBits() >= 32 && !differsByWarpLane(Address);
    Choices.push_back(
        {Sum, IsAlone || IsTake || allObjects(*Sum, isShared) ? Owned.lookup(Sum) : nullptr,
         !allObjects(*Sum, IsNeverLocal), ByWarp, Start.uniform(Address) != nullptr});
    if (wantsRemarks(F.getContext()) && !Rare.contains(Sum) && !IsTake)
      remarkOn(Choices.back());
  }
  for (const Choice &C : Choices)
    emit(C);
}

} // namespace kinase::nvptx
