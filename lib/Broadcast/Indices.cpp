#include "Broadcast/Indices.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace kinase {

IndexBuilder::IndexBuilder(BasicBlock *BeforeTerminatorOf)
    : IRBuilder(BeforeTerminatorOf->getContext(),
                InstSimplifyFolder(BeforeTerminatorOf->getDataLayout())) {
  SetInsertPoint(BeforeTerminatorOf->getTerminator());
}

Value *IndexBuilder::createTest(Outcome O) {
  if (O.IsTrue)
    return O.Condition;
  if (auto *Cmp = dyn_cast<ICmpInst>(O.Condition))
    return CreateICmp(Cmp->getInversePredicate(), Cmp->getOperand(0), Cmp->getOperand(1));
  return CreateNot(O.Condition);
}

bool isIndexArithmetic(const Instruction &I) {
  if (isa<SelectInst, WithOverflowInst>(I))
    return true;
  if (const auto *Extract = dyn_cast<ExtractValueInst>(&I))
    return isa<WithOverflowInst>(Extract->getAggregateOperand());
  return I.getType()->isIntOrPtrTy() && !I.isIntDivRem() &&
         isa<BinaryOperator, ICmpInst, GetElementPtrInst, TruncInst, ZExtInst, SExtInst,
             MinMaxIntrinsic>(I);
}

Value *skipCopies(Value *V) {
  while (isa<PHINode>(V) && cast<PHINode>(V)->getNumIncomingValues() == 1)
    V = cast<PHINode>(V)->getIncomingValue(0);
  return V;
}

Value *skipFreeze(Value *V) { return isa<FreezeInst>(V) ? cast<FreezeInst>(V)->getOperand(0) : V; }

Slice sliceOf(ArrayRef<Value *> Roots, const Loop &L) {
  Slice Found;
  auto Add = [&](Value *V) {
    if (auto *I = dyn_cast<Instruction>(skipCopies(V)); I && L.contains(I))
      Found.insert(I);
  };
  for_each(Roots, Add);
  for (unsigned Next = 0; Next != Found.size(); ++Next)
    if (isIndexArithmetic(*Found[Next]))
      for_each(Found[Next]->operand_values(), Add);
  return Found;
}

Slice sliceOfAddresses(const Loop &L) {
  SmallVector<Value *, 8> Addresses;
  for (BasicBlock *BB : L.blocks())
    for (Instruction &I : *BB)
      if (Value *Address = isa<GetElementPtrInst>(I) ? &I : getLoadStorePointerOperand(&I))
        Addresses.push_back(Address);
  return sliceOf(Addresses, L);
}

std::optional<Outcome> exitOutcome(const BasicBlock &BB, const Loop &L) {
  const auto *Branch = dyn_cast<BranchInst>(BB.getTerminator());
  if (!Branch || !Branch->isConditional() ||
      L.contains(Branch->getSuccessor(0)) == L.contains(Branch->getSuccessor(1)))
    return std::nullopt;
  return Outcome{Branch->getCondition(), L.contains(Branch->getSuccessor(1))};
}

bool isRegular(const Loop &L, ScalarEvolution &SE) {
  return !isa<SCEVCouldNotCompute>(SE.getExitCount(&L, L.getLoopLatch())) &&
         all_of(L.getHeader()->phis(), [&](PHINode &Phi) {
           return !SE.isSCEVable(Phi.getType()) || isa<SCEVAddRecExpr>(SE.getSCEV(&Phi));
         });
}

bool branchesOnIndices(BasicBlock &BB, const Loop &L, const LoopInfo &LI) {
  Instruction *End = BB.getTerminator();
  if (LI.getLoopFor(&BB) != &L || !isa<BranchInst, SwitchInst>(End) || End->getNumSuccessors() > 8)
    return false;
  return all_of(sliceOf(skipFreeze(End->getOperand(0)), L), [&](Instruction *I) {
    return isIndexArithmetic(*I) || (isa<PHINode>(I) && LI.getLoopFor(I->getParent()) == &L);
  });
}

bool isDeadEnd(const BasicBlock *BB) {
  constexpr unsigned MaxBlocks = 32;
  unsigned Seen = 0;
  return none_of(depth_first(BB), [&](const BasicBlock *Later) {
    return ++Seen > MaxBlocks || isa<ReturnInst>(Later->getTerminator());
  });
}

bool exitsToDeadEnd(const BasicBlock &BB, const Loop &L) {
  return any_of(successors(&BB),
                [&](const BasicBlock *To) { return !L.contains(To) && isDeadEnd(To); });
}

/// Freezes `V` as early as possible, and no later than `Latest`.
static Value *freezeForAllUsers(Value *V, Instruction *Latest, LoopAnalyses &A) {
  BasicBlock::iterator Where = Latest->getIterator();
  if (isa<Argument>(V))
    Where = Latest->getFunction()->getEntryBlock().getFirstNonPHIOrDbgOrAlloca();
  else if (auto *I = dyn_cast<Instruction>(V); I && !I->isTerminator())
    Where = I->getInsertionPointAfterDef().value_or(Where);
  auto *Frozen = new FreezeInst(V, V->getName() + ".frozen", Where);
  if (isa<Constant>(V))
    return Frozen;
  for (User *U : V->users())
    A.SE.forgetValue(U);
  V->replaceUsesWithIf(Frozen, [&](Use &U) { return A.DT.dominates(Frozen, U); });
  return Frozen;
}

Value *frozenIfAny(Value *V, const Loop &L, const DominatorTree &DT) {
  if (isa<Constant>(V) || !V->hasOneUse() || !isa<FreezeInst>(V->user_back()))
    return V;
  return DT.dominates(V->user_back(), L.getLoopPreheader()->getTerminator()) ? V->user_back() : V;
}

Value *expandFrozen(const SCEV *S, const Loop &L, LoopAnalyses &A) {
  Instruction *Entry = L.getLoopPreheader()->getTerminator();
  SmallSetVector<Value *, 4> Inputs;
  SCEVExprContains(S, [&](const SCEV *Part) {
    if (const auto *Input = dyn_cast<SCEVUnknown>(Part))
      if (!isGuaranteedNotToBeUndefOrPoison(Input->getValue(), &A.AC, Entry, &A.DT))
        Inputs.insert(Input->getValue());
    return false;
  });
  // Alias analysis does not see through a frozen pointer.
  if (any_of(Inputs, [](Value *V) { return V->getType()->isPointerTy(); }))
    return IRBuilder<>(Entry).CreateFreeze(expandOnEntry(S, L, A.SE));

  ValueToSCEVMapTy Frozen;
  for (Value *V : Inputs) {
    Value *Known = frozenIfAny(V, L, A.DT);
    Frozen[V] = A.SE.getSCEV(Known != V ? Known : freezeForAllUsers(V, Entry, A));
  }
  return expandOnEntry(SCEVParameterRewriter::rewrite(S, A.SE, Frozen), L, A.SE);
}

} // namespace kinase
