#include "Lowering/Exchanges.h"

#include "Core/Intrinsics.h"
#include "Lowering/AtomicLocks.h"
#include "Support/Compat.h"
#include "Support/Leaves.h"
#include "Support/Marks.h"

#include "llvm/IR/Dominators.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Transforms/Utils/LowerAtomic.h"

using namespace llvm;

namespace kinase {

/// Whether the instruction may move a float or an address. Flags and counters are left alone.
static bool needsExpansion(const Instruction &I) {
  if (!isa<AtomicRMWInst, AtomicCmpXchgInst>(I) || marks::Echoed.isOn(I) ||
      I.getOperand(1)->getType()->isIntegerTy(8))
    return false;
  const auto *Update = dyn_cast<AtomicRMWInst>(&I);
  if (!Update || Update->getOperation() == AtomicRMWInst::Xchg)
    return true;
  if (Update->isFloatingPointOperation())
    return !isAtomicSum(I) || !I.use_empty();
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
  inheritLock(*Old, I);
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
  inheritLock(*Exchange, *Old);
  auto *Written = BasicBlock::Create(B.getContext(), "", Done->getParent(), Done);
  B.CreateCondBr(B.CreateExtractValue(Exchange, 1), Written, Head);
  B.SetInsertPoint(Written);
  createEcho(B, New, Old->getPointerOperand(), Old->getAlign());
  inheritLock(Written->back(), *Old);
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
  B.CreateCondBr(B.CreateAnd(IsExpected, createIsCurrent(B, Exchange)), Equal, Loop.Done);
  B.SetInsertPoint(Equal);
  BasicBlock *Written = Loop.write(Exchange.getNewValOperand(), Exchange.getSuccessOrdering());
  B.SetInsertPoint(&Exchange);
  PHINode *Succeeded = B.CreatePHI(B.getInt1Ty(), 2);
  Succeeded->addIncoming(B.getFalse(), Loop.Head);
  Succeeded->addIncoming(B.getTrue(), Written);
  return pack(B, Exchange.getType(), {Loop.Old, Succeeded});
}

void expandExchanges(Function &F) {
  // There a shadow would have to change together with its primal, as threads share both.
  if (isGpu(tripleOf(*F.getParent())))
    return;
  SmallVector<Instruction *> Found(
      make_pointer_range(make_filter_range(instructions(F), needsExpansion)));
  if (Found.empty())
    return;
  LoopInfo Loops{DominatorTree(F)};
  DenseMap<Instruction *, Value *> HasLooked;
  for (Instruction *I : Found)
    if (auto *Exchange = dyn_cast<AtomicCmpXchgInst>(I))
      HasLooked[I] = createHasLooked(*Exchange, Loops);
  for (Instruction *I : Found) {
    I->replaceAllUsesWith(isa<AtomicRMWInst>(I)
                              ? expand(cast<AtomicRMWInst>(*I))
                              : expand(cast<AtomicCmpXchgInst>(*I), HasLooked.lookup(I)));
    I->eraseFromParent();
  }
}

} // namespace kinase
