#include "Lowering/AtomicLocks.h"

#include "Core/Intrinsics.h"
#include "Rules/ThreadRoutines.h"
#include "Support/Calls.h"
#include "Support/Compat.h"
#include "Support/Functions.h"
#include "Support/Marks.h"
#include "Support/Worklist.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace kinase {

void inheritLock(Instruction &Part, const Instruction &Whole) {
  if (marks::Locked.isOn(Whole))
    marks::Locked.set(Part);
}

Value *createIsCurrent(IRBuilderBase &B, AtomicCmpXchgInst &Exchange) {
  if (!marks::Locked.isOn(Exchange) || !Exchange.isWeak())
    return B.getTrue();
  return B.CreateIsNotNull(
      callRoutine(B, "kinase_team_is_current", B.getInt32Ty(), Exchange.getPointerOperand()));
}

static bool isFloatOrAddress(const Type *Ty) { return Ty->isFPOrFPVectorTy() || Ty->isPointerTy(); }

/// Clang makes atomic accesses as integers. This looks for a cast at either end of their way.
static bool isCastFromFloatOrAddress(const Value &Bits) {
  Worklist<const Value *> Copies(&Bits);
  for (const Value *V : Copies) {
    if (isFloatOrAddress(V->getType()))
      return true;
    if (isa<Constant>(V) || V->getType()->isIntegerTy(1))
      continue;
    if (isa<PHINode, SelectInst, BitCastOperator, PtrToIntOperator>(V))
      insertAll(Copies, cast<User>(V)->operand_values());
    for (const User *U : V->users())
      if (isa<PHINode, SelectInst, BitCastInst, IntToPtrInst, ExtractValueInst>(U))
        Copies.insert(U);
  }
  return false;
}

/// Flags and counters are given small numbers. A zero may be anything.
static bool mayBeBitsOfFloat(const Value &V) {
  const auto *Number = dyn_cast<ConstantInt>(&V);
  return Number && (Number->isZero() || Number->getValue().getNumSignBits() < 8);
}

static bool needsLock(const Instruction &I) {
  if (!I.isAtomic() || isa<FenceInst>(I) || marks::Locked.isOn(I) || marks::Echoed.isOn(I))
    return false;
  // OpenMP's sums have been locked by now, if they need it.
  if (isAtomicSum(I) && I.use_empty() && I.getModule()->getModuleFlag("openmp"))
    return false;
  if (isa<LoadInst>(I))
    return isCastFromFloatOrAddress(I);
  const Value &New = *I.getOperand(isa<StoreInst>(I) ? 0 : I.getNumOperands() - 1);
  const auto *Update = dyn_cast<AtomicRMWInst>(&I);
  bool Replaces = !Update || Update->getOperation() == AtomicRMWInst::Xchg;
  return isCastFromFloatOrAddress(I) || isCastFromFloatOrAddress(New) ||
         (Replaces && mayBeBitsOfFloat(New) && New.getType()->getScalarSizeInBits() >= 32);
}

static Value *bitsOf(Value *V) {
  return isa<BitCastInst>(V) ? bitsOf(cast<User>(V)->getOperand(0)) : V;
}

/// Whether `V` is what the exchange found. One that succeeds has found what it expected.
static bool isFoundBy(Value *V, AtomicCmpXchgInst &Exchange) {
  Value *Expected = nullptr, *Found = bitsOf(V);
  if (match(bitsOf(V), m_Select(m_ExtractValue<1>(m_Specific(&Exchange)), m_Value(Expected),
                                m_Value(Found))) &&
      bitsOf(Expected) != bitsOf(Exchange.getCompareOperand()))
    return false;
  return match(bitsOf(Found), m_ExtractValue<0>(m_Specific(&Exchange)));
}

/// A loop may tell success by comparing what was found with what was expected. It has to ask the
/// exchange instead, if that is to fail for other reasons too.
static void askForSuccess(AtomicCmpXchgInst &Exchange, const Loop &L) {
  const Value *Expected = bitsOf(Exchange.getCompareOperand());
  for (BasicBlock *Block : L.blocks())
    for (Instruction &I : make_early_inc_range(*Block)) {
      auto *Test = dyn_cast<CmpInst>(&I);
      auto Compares = [&](unsigned First) {
        return isFoundBy(I.getOperand(First), Exchange) &&
               bitsOf(I.getOperand(1 - First)) == Expected;
      };
      if (!Test || !Test->isEquality() || !(Compares(0) || Compares(1)))
        continue;
      IRBuilder<> B(Test);
      Value *Succeeded = B.CreateExtractValue(&Exchange, 1);
      bool AsksForEqual = is_contained({CmpInst::ICMP_EQ, CmpInst::FCMP_OEQ, CmpInst::FCMP_UEQ},
                                       Test->getPredicate());
      Test->replaceAllUsesWith(AsksForEqual ? Succeeded : B.CreateNot(Succeeded));
      Test->eraseFromParent();
    }
}

/// Whether a flag decides if the loop ends, other than by choosing between two numbers.
static bool endsLoop(const Value &Flag, const Loop &L) {
  Worklist<const User *> Steered(Flag.user_begin(), Flag.user_end());
  for (const User *U : Steered) {
    const auto &I = *cast<Instruction>(U);
    if (I.isTerminator() && L.contains(&I) && L.isLoopExiting(I.getParent()))
      return true;
    if (!isa<SelectInst>(I) || I.getType()->isIntegerTy(1))
      insertAll(Steered, I.users());
  }
  return false;
}

/// Lets a strong exchange fail like a weak one, if a loop tries its place until it succeeds.
static void weakenIfRetried(AtomicCmpXchgInst &Exchange, const LoopInfo &Loops) {
  const Loop *L = Loops.getLoopFor(Exchange.getParent());
  if (Exchange.isWeak() || !L || !L->isLoopInvariant(Exchange.getPointerOperand()) ||
      L->isLoopInvariant(Exchange.getCompareOperand()))
    return;
  askForSuccess(Exchange, *L);
  Exchange.setWeak(any_of(Exchange.users(), [&](const User *Part) {
    return Part->getType()->isIntegerTy(1) && endsLoop(*Part, *L);
  }));
}

Value *createHasLooked(AtomicCmpXchgInst &Exchange, const LoopInfo &Loops) {
  Value *Expected = Exchange.getCompareOperand();
  auto *Guess = dyn_cast<PHINode>(isa<BitCastInst>(Expected) ? cast<User>(Expected)->getOperand(0)
                                                             : Expected);
  const auto *New = dyn_cast<BitCastInst>(Exchange.getNewValOperand());
  const Loop *L = Loops.getLoopFor(Exchange.getParent());
  if (!Guess || !L || Guess->getParent() != L->getHeader() || !New ||
      !New->getSrcTy()->isFloatingPointTy() || none_of(Guess->incoming_values(), IsaPred<Constant>))
    return nullptr;
  weakenIfRetried(Exchange, Loops);
  if (!Exchange.isWeak())
    return nullptr;
  IRBuilder<> B(Guess);
  PHINode *HasLooked = B.CreatePHI(B.getInt1Ty(), Guess->getNumIncomingValues());
  for (BasicBlock *From : Guess->blocks())
    HasLooked->addIncoming(B.getInt1(L->contains(From)), From);
  return HasLooked;
}

static void putUnderLock(Instruction &I) {
  IRBuilder<> B(&I);
  callRoutine(B, "kinase_team_lock", B.getVoidTy());
  marks::Locked.set(I);
  setInsertPointAfter(B, I);
  Value *Wrote =
      isa<AtomicCmpXchgInst>(I) ? B.CreateExtractValue(&I, 1) : B.getInt1(!isa<LoadInst>(I));
  callRoutine(B, "kinase_team_stamp", B.getVoidTy(),
              {I.getOperand(isa<StoreInst>(I)), B.CreateZExt(Wrote, B.getInt32Ty())});
  callRoutine(B, "kinase_team_unlock", B.getVoidTy());
}

void lockAtomics(Function &F) {
  SmallVector<Instruction *> Found(
      make_pointer_range(make_filter_range(instructions(F), needsLock)));
  const Module &M = *F.getParent();
  if (Found.empty() || isGpu(tripleOf(M)) || !(M.getModuleFlag("openmp") || startsThreads(M)))
    return;
  DominatorTree Dominators(F);
  LoopInfo Loops(Dominators);
  for (Instruction *I : Found) {
    if (auto *Exchange = dyn_cast<AtomicCmpXchgInst>(I))
      weakenIfRetried(*Exchange, Loops);
    putUnderLock(*I);
  }
}

} // namespace kinase
