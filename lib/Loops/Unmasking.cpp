#include "Loops/Unmasking.h"

#include "Loops/Versioner.h"
#include "Support/Blocks.h"
#include "Support/Compat.h"
#include "Support/Marks.h"
#include "Support/Worklist.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/Analysis/AliasAnalysis.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/LoopUtils.h"
#include "llvm/Transforms/Utils/ValueMapper.h"

using namespace llvm;

namespace kinase {

static bool mayBeVectorized(const Loop &L, ScalarEvolution &SE) {
  auto IsIrregular = [&](Instruction &I) {
    const SCEV *Place = isa<StoreInst>(I) ? SE.getSCEV(I.getOperand(1)) : nullptr;
    return I.getType()->isVectorTy() ||
           (Place && !isa<SCEVAddRecExpr>(Place) && !SE.isLoopInvariant(Place, &L));
  };
  return L.isInnermost() &&
         none_of(L.blocks(), [&](BasicBlock *Block) { return any_of(*Block, IsIrregular); });
}

/// Says whether it could.
static bool unmaskLoop(Loop &L, const MaskSet &Masks, LoopAnalyses &A) {
  constexpr unsigned LargestCopied = 400;
  SmallSetVector<Value *, 4> Conditions;
  for (BasicBlock *Block : L.blocks())
    for (Instruction &I : *Block)
      if (auto *Mask = dyn_cast<SelectInst>(&I); Mask && Masks.contains(Mask))
        Conditions.insert(Mask->getCondition());
  bool Changed = false;
  // A seed is most often a constant once the derivative has been inlined.
  auto TestsSeed = [](Value *Condition) {
    return isa<FCmpInst>(Condition) && isa<Argument>(cast<FCmpInst>(Condition)->getOperand(0));
  };
  if (all_of(Conditions, TestsSeed) || !canCopy(L, LargestCopied) ||
      !all_of(Conditions,
              [&](Value *Condition) { return L.makeLoopInvariant(Condition, Changed); }))
    return false;
  IRBuilder<> B(L.getLoopPreheader()->getTerminator());
  Value *AnyActs = B.getFalse();
  for (Value *Acts : Conditions)
    AnyActs = B.CreateOr(Acts->getType()->isVectorTy() ? B.CreateOrReduce(Acts) : Acts, AnyActs);
  Loop &Plain = versionLoop(L, B.CreateFreeze(AnyActs), A);
  for (BasicBlock *Block : Plain.blocks())
    for (Instruction &I : make_early_inc_range(*Block))
      if (marks::Mask.isOn(I) && Conditions.contains(I.getOperand(0))) {
        I.replaceAllUsesWith(I.getOperand(2));
        I.eraseFromParent();
      }
  return true;
}

/// The instructions of `*p += x` that are not those of `x`, from the load on. Empty for any other.
static SmallVector<Instruction *, 3> accumulationOf(Instruction &Store) {
  Instruction *Load = isa<StoreInst>(Store) && cast<StoreInst>(Store).isSimple() ? &Store : nullptr;
  SmallVector<Instruction *, 3> Steps;
  for (; Load && !isa<LoadInst>(Load); Load = dyn_cast<Instruction>(Load->getOperand(0))) {
    if (Load != &Store && (Load->getOpcode() != Instruction::FAdd || !Load->hasOneUse() ||
                           Load->getParent() != Store.getParent()))
      return {};
    Steps.insert(Steps.begin(), Load);
  }
  if (!Load || !Load->hasOneUse() || !cast<LoadInst>(Load)->isSimple() ||
      Load->getParent() != Store.getParent() || Load->getOperand(0) != Store.getOperand(1) ||
      any_of(make_range(Load->getIterator(), Store.getIterator()),
             [](Instruction &I) { return I.mayWriteToMemory(); }))
    return {};
  Steps.insert(Steps.begin(), Load);
  return Steps;
}

/// Makes the stretches long: additions to memory wait, in their order, for as long as they can.
static void delayAccumulations(BasicBlock &Block, AAResults &Aliases) {
  constexpr size_t MostWaiting = 400;
  SmallDenseMap<Instruction *, SmallVector<Instruction *, 3>> ByStore;
  SmallPtrSet<Instruction *, 32> Steps;
  for (Instruction &I : Block)
    if (SmallVector<Instruction *, 3> Own = accumulationOf(I); !Own.empty())
      insertAll(Steps, ByStore[&I] = Own);
  SmallVector<Instruction *> Waiting;
  for (Instruction *I : to_vector(make_pointer_range(Block))) {
    auto Meets = [&](Instruction *Step) {
      return isa<StoreInst>(Step) &&
             isModOrRefSet(Aliases.getModRefInfo(I, MemoryLocation::get(Step)));
    };
    if (Steps.contains(I))
      append_range(Waiting, ByStore.lookup(I));
    else if (I->isTerminator() || (isa<CallBase>(I) && I->mayHaveSideEffects()) ||
             Waiting.size() > MostWaiting || (I->mayReadOrWriteMemory() && any_of(Waiting, Meets)))
      for (Instruction *Step : std::exchange(Waiting, {}))
        Step->moveBefore(Block, I->getIterator());
  }
}

/// Masks of one block and what is computed from them, up to the first effect that needs any of it.
using Stretch = SmallSetVector<Instruction *, 32>;

static bool spreadsNaN(const Use &U) {
  return U.getUser()->getType()->isFPOrFPVectorTy() &&
         isa<BinaryOperator, UnaryOperator, FPExtInst, FPTruncInst, SelectInst, ShuffleVectorInst,
             InsertElementInst, ExtractElementInst>(U.getUser());
}

/// Whether any float that the results come from, without masks, is NaN.
static Value *createTestOfResults(IRBuilderBase &B, const Stretch &S, const MaskSet &Masks,
                                  ArrayRef<Instruction *> Results) {
  SmallSetVector<Value *, 32> Tested(Results.begin(), Results.end());
  Worklist<Instruction *> Needed(Results.begin(), Results.end());
  for (Instruction *I : Needed)
    for (Use &U : drop_begin(I->operands(), Masks.contains(dyn_cast<SelectInst>(I)) ? 2 : 0))
      if (auto *From = dyn_cast<Instruction>(U); S.contains(From)) {
        Needed.insert(From);
        if (!spreadsNaN(U))
          Tested.insert(From);
      }
  // The sums are made one after the other, lest LLVM pack values that are already on the stack.
  SmallMapVector<Type *, Value *, 2> Sums;
  for (Value *V : Tested)
    if (V->getType()->isFPOrFPVectorTy()) {
      Value *&Sum = Sums[V->getType()], *Term = B.CreateFreeze(V);
      Sum = Sum ? B.CreateFAdd(Sum, Term) : Term;
    }
  Value *Any = B.getFalse();
  for (Value *Sum : make_second_range(Sums)) {
    Value *IsNaN = B.CreateFCmpUNO(Sum, Sum);
    Any = B.CreateOr(IsNaN->getType()->isVectorTy() ? B.CreateOrReduce(IsNaN) : IsNaN, Any);
  }
  return Any;
}

static void speculate(const Stretch &S, Instruction &End, MaskSet &Masks) {
  constexpr size_t FewestMasks = 8;
  auto IsMask = [&](Instruction *I) { return Masks.contains(dyn_cast<SelectInst>(I)); };
  SmallVector<Instruction *> Results(make_filter_range(S, [&](Instruction *I) {
    return any_of(I->users(), [&](User *U) { return !S.contains(cast<Instruction>(U)); });
  }));
  if (static_cast<size_t>(count_if(S, IsMask)) < FewestMasks)
    return;
  IRBuilder<> B(&End);
  BasicBlock *Plain = End.getParent();
  Instruction *Again =
      SplitBlockAndInsertIfThen(createTestOfResults(B, S, Masks, Results), &End, false,
                                MDBuilder(End.getContext()).createUnlikelyBranchWeights());
  ValueToValueMapTy Masked;
  for (Instruction *I : S) {
    Instruction *Copy = I->clone();
    Copy->insertBefore(Again->getIterator());
    RemapInstruction(Copy, Masked, RF_NoModuleLevelChanges | RF_IgnoreMissingLocals);
    Masked[I] = Copy;
  }
  B.SetInsertPoint(&End);
  for (Instruction *Result : Results) {
    PHINode *Joined = B.CreatePHI(Result->getType(), 2);
    Result->replaceUsesWithIf(Joined, [&](Use &U) {
      return isa<PHINode>(U.getUser()) || cast<Instruction>(U.getUser())->getParent() != Plain;
    });
    Joined->addIncoming(Result, Plain);
    Joined->addIncoming(Masked[Result], Again->getParent());
  }
  for (Instruction *Mask : make_filter_range(S, IsMask)) {
    Masks.insert(cast<SelectInst>(Masked[Mask]));
    Mask->setOperand(0, Constant::getNullValue(Mask->getOperand(0)->getType()));
  }
}

static void speculateIn(BasicBlock &Block, MaskSet &Masks) {
  Stretch S;
  for (Instruction *I : to_vector(make_pointer_range(Block))) {
    if (!Masks.contains(dyn_cast<SelectInst>(I)) && !I->isTerminator() &&
        none_of(I->operands(), [&](Value *V) { return S.contains(dyn_cast<Instruction>(V)); }))
      continue;
    if (I->isTerminator() || I->mayReadOrWriteMemory() || !isSafeToSpeculativelyExecute(I))
      speculate(std::exchange(S, {}), *I, Masks);
    else
      S.insert(I);
  }
}

void addUnmaskedVersions(Function &F, MaskSet &Masks, FunctionAnalysisManager &Analyses) {
  closeLoops(F, Analyses);
  LoopAnalyses A = loopAnalysesOf(F, Analyses);
  SmallMapVector<Loop *, SmallSetVector<BasicBlock *, 4>, 4> ByLoop;
  for (SelectInst *Mask : Masks)
    if (Loop *L = A.LI.getLoopFor(Mask->getParent()); L && !hasDisableAllTransformsHint(L))
      ByLoop[L].insert(Mask->getParent());
  // The back end may drop a test for NaN where it is told that there are none.
  bool SeesNaN = !F.getFnAttribute("no-nans-fp-math").getValueAsBool();
  SmallVector<BasicBlock *> Speculating;
  for (auto &[L, Blocks] : ByLoop)
    if (!(L->isInnermost() && unmaskLoop(*L, Masks, A)) && SeesNaN && !mayBeVectorized(*L, A.SE))
      append_range(Speculating, Blocks);
  for (BasicBlock *Block : Speculating)
    delayAccumulations(*Block, A.AA);
  for (BasicBlock *Block : Speculating)
    speculateIn(*Block, Masks);
  Analyses.invalidate(F, PreservedAnalyses::none());
}

} // namespace kinase
