#include "Lowering/Atomics.h"

#include "Core/Intrinsics.h"
#include "Lowering/Families.h"
#include "Rules/ThreadRoutines.h"
#include "Support/Calls.h"
#include "Support/Compat.h"
#include "Support/Functions.h"
#include "Support/Leaves.h"
#include "Support/Marks.h"
#include "Support/Worklist.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Transforms/Utils/LowerAtomic.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace kinase {

/// Clang makes atomic accesses as integers. This looks for a cast at either end of their way.
static bool movesFloats(const Instruction &Access, bool OrAddresses) {
  Worklist<const Value *> Copies(&Access);
  for (const Use &Operand : Access.operands())
    if (Operand.getOperandNo() != isa<StoreInst>(Access))
      Copies.insert(Operand);
  for (const Value *V : Copies) {
    if (V->getType()->isFPOrFPVectorTy() || (OrAddresses && V->getType()->isPointerTy()))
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

/// Whether the block combines a reduction of OpenMP by atomic updates, which the normal form never
/// does.
static bool reducesAtomically(const BasicBlock &Block) {
  constexpr uint64_t Atomically = 2;
  Worklist<const BasicBlock *> Above(&Block);
  for (const BasicBlock *To : Above)
    for (const BasicBlock *From : predecessors(To)) {
      const auto *Choice = dyn_cast<SwitchInst>(From->getTerminator());
      if (!Choice || !calledSymbol(*Choice->getCondition()).starts_with("__kmpc_reduce"))
        Above.insert(From);
      else if (none_of(Choice->cases(), [&](auto Case) {
                 return Case.getCaseSuccessor() == To && Case.getCaseValue()->equalsInt(Atomically);
               }))
        return false;
    }
  return !Above.contains(&Block.getParent()->getEntryBlock());
}

static bool isUnusedSum(const Instruction &I) { return isAtomicSum(I) && I.use_empty(); }

/// Only the program's own functions count, so that all copies get the same answer.
static bool sumsAreLockFree(const Module &M) {
  auto DependsOnOrder = [](const Instruction &I) {
    return I.isAtomic() && !isUnusedSum(I) && movesFloats(I, /*OrAddresses=*/false) &&
           !reducesAtomically(*I.getParent());
  };
  return M.getModuleFlag("openmp") && none_of(M, [&](const Function &F) {
           return sourceSymbol(F) == F.getName() && any_of(instructions(F), DependsOnOrder);
         });
}

static bool needsLock(const Instruction &I) {
  if (isa<FenceInst>(I) || marks::Locked.isOn(I))
    return false;
  const Value &New = *I.getOperand(isa<StoreInst>(I) ? 0 : I.getNumOperands() - 1);
  const auto *Update = dyn_cast<AtomicRMWInst>(&I);
  bool Replaces = !Update || Update->getOperation() == AtomicRMWInst::Xchg;
  return movesFloats(I, /*OrAddresses=*/true) ||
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

/// For a loop that starts with a constant guess at a float, and may fail: whether it has tried
/// once. A guess that is right by chance has the value but not the derivative. Null for other
/// exchanges.
static Value *createHasLooked(AtomicCmpXchgInst &Exchange, const LoopInfo &Loops) {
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

/// Whether the instruction may move a float or an address. Flags and counters are left alone.
static bool needsExpansion(const Instruction &I) {
  if (!isa<AtomicRMWInst, AtomicCmpXchgInst>(I) || I.getOperand(1)->getType()->isIntegerTy(8))
    return false;
  const auto *Update = dyn_cast<AtomicRMWInst>(&I);
  if (!Update || Update->getOperation() == AtomicRMWInst::Xchg)
    return true;
  if (Update->isFloatingPointOperation())
    return !isUnusedSum(I);
  return any_of(I.users(), [](const User *U) {
    return isa<IntToPtrInst>(U) ||
           (isa<BinaryOperator>(U) && any_of(U->users(), IsaPred<IntToPtrInst>));
  });
}

namespace {
/// The loop for one instruction. `B` stands in it, after the load.
struct RetryBuilder {
  template <class Atomic> RetryBuilder(Atomic &I, AtomicOrdering Loading);

  /// Ends the loop with the exchange. Returns the block that is reached if that succeeds.
  BasicBlock *write(Value *New, AtomicOrdering Ordering);

  IRBuilder<> B;
  BasicBlock *Head, *Done;
  LoadInst *Old;
};
} // namespace

template <class Atomic>
RetryBuilder::RetryBuilder(Atomic &I, AtomicOrdering Loading)
    : B(&I), Head(I.getParent()->splitBasicBlock(&I)), Done(Head->splitBasicBlock(&I)) {
  Head->getTerminator()->eraseFromParent();
  B.SetInsertPoint(Head);
  Old = B.CreateAlignedLoad(I.getOperand(1)->getType(), I.getPointerOperand(), I.getAlign(),
                            I.isVolatile());
  Old->setAtomic(Loading, I.getSyncScopeID());
  if (marks::Locked.isOn(I))
    marks::Locked.set(*Old);
}

BasicBlock *RetryBuilder::write(Value *New, AtomicOrdering Ordering) {
  auto Bits = [&](Value *V) {
    Type *Ty = V->getType();
    return Ty->isIntOrPtrTy() ? V : B.CreateBitCast(V, B.getIntNTy(Ty->getPrimitiveSizeInBits()));
  };
  AtomicCmpXchgInst *Exchange =
      B.CreateAtomicCmpXchg(Old->getPointerOperand(), Bits(Old), Bits(New), Old->getAlign(),
                            Ordering, AtomicOrdering::Monotonic, Old->getSyncScopeID());
  marks::Echoed.set(*Exchange);
  auto *Written = BasicBlock::Create(B.getContext(), "", Done->getParent(), Done);
  B.CreateCondBr(B.CreateExtractValue(Exchange, 1), Written, Head);
  B.SetInsertPoint(Written);
  createEcho(B, New, Old->getPointerOperand(), Old->getAlign());
  if (marks::Locked.isOn(*Old))
    for (Instruction *Part : {cast<Instruction>(Exchange), &Written->back()})
      marks::Locked.set(*Part);
  B.CreateBr(Done);
  return Written;
}

static Value *expand(AtomicRMWInst &Update) {
  RetryBuilder Loop(Update, AtomicOrdering::Monotonic);
  Loop.write(buildAtomicRMWValue(Update.getOperation(), Loop.B, Loop.Old, Update.getValOperand()),
             Update.getOrdering());
  return Loop.Old;
}

static Value *expand(AtomicCmpXchgInst &Exchange, Value *HasLooked) {
  RetryBuilder Loop(Exchange, Exchange.getFailureOrdering());
  IRBuilder<> &B = Loop.B;
  auto *Equal = BasicBlock::Create(B.getContext(), "", Loop.Done->getParent(), Loop.Done);
  Value *IsExpected = B.CreateICmpEQ(Loop.Old, Exchange.getCompareOperand());
  if (HasLooked)
    IsExpected = B.CreateAnd(IsExpected, HasLooked);
  if (marks::Locked.isOn(Exchange) && Exchange.isWeak())
    IsExpected = B.CreateAnd(
        IsExpected, B.CreateIsNotNull(callRoutine(B, "kinase_team_is_current", B.getInt32Ty(),
                                                  Exchange.getPointerOperand())));
  B.CreateCondBr(IsExpected, Equal, Loop.Done);
  B.SetInsertPoint(Equal);
  BasicBlock *Written = Loop.write(Exchange.getNewValOperand(), Exchange.getSuccessOrdering());
  B.SetInsertPoint(&Exchange);
  PHINode *Succeeded = B.CreatePHI(B.getInt1Ty(), 2);
  Succeeded->addIncoming(B.getFalse(), Loop.Head);
  Succeeded->addIncoming(B.getTrue(), Written);
  return pack(B, Exchange.getType(), {Loop.Old, Succeeded});
}

void lowerAtomics(Function &F) {
  auto IsNew = [](const Instruction &I) { return I.isAtomic() && !marks::Echoed.isOn(I); };
  SmallVector<Instruction *> Atomics(make_pointer_range(make_filter_range(instructions(F), IsNew)));
  const Module &M = *F.getParent();
  // The threads of a GPU have no lock under which a shadow could change with its primal.
  if (isGpu(tripleOf(M)))
    return lowering::lowerContests(F);
  if (Atomics.empty())
    return;
  bool HasThreads = M.getModuleFlag("openmp") || startsThreads(M);
  bool SparesSums = any_of(make_pointee_range(Atomics), isUnusedSum) && sumsAreLockFree(M);
  LoopInfo Loops{DominatorTree(F)};
  DenseMap<Instruction *, Value *> HasLooked;
  for (Instruction *I : Atomics) {
    auto *Exchange = dyn_cast<AtomicCmpXchgInst>(I);
    if (HasThreads && needsLock(*I) && !(SparesSums && isUnusedSum(*I))) {
      if (Exchange)
        weakenIfRetried(*Exchange, Loops);
      putUnderLock(*I);
    }
    if (Exchange && needsExpansion(*I))
      HasLooked[I] = createHasLooked(*Exchange, Loops);
  }
  for (Instruction *I : Atomics)
    if (needsExpansion(*I)) {
      I->replaceAllUsesWith(isa<AtomicRMWInst>(I)
                                ? expand(cast<AtomicRMWInst>(*I))
                                : expand(cast<AtomicCmpXchgInst>(*I), HasLooked.lookup(I)));
      I->eraseFromParent();
    }
}

} // namespace kinase
