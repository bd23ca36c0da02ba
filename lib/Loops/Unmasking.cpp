#include "Loops/Unmasking.h"

#include "Loops/Versioner.h"
#include "Support/Blocks.h"
#include "Support/Marks.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/Transforms/Utils/Cloning.h"
#include "llvm/Transforms/Utils/LoopUtils.h"

using namespace llvm;

namespace kinase {

namespace {
/// Instructions of one block, with masks whose conditions are all known before the first of them.
struct Stretch {
  Instruction *First, *Last = nullptr;
  SmallVector<SelectInst *> Masks = {};
  SmallSetVector<Value *, 4> Conditions = {};
};
} // namespace

static bool mayBeVectorized(const Loop &L, ScalarEvolution &SE) {
  auto IsIrregular = [&](Instruction &I) {
    const SCEV *Place = isa<StoreInst>(I) ? SE.getSCEV(I.getOperand(1)) : nullptr;
    return I.getType()->isVectorTy() ||
           (Place && !isa<SCEVAddRecExpr>(Place) && !SE.isLoopInvariant(Place, &L));
  };
  return L.isInnermost() &&
         none_of(L.blocks(), [&](BasicBlock *Block) { return any_of(*Block, IsIrregular); });
}

static bool pays(const Stretch &S) {
  constexpr size_t FewestProducts = 8, ProductsPerTest = 4, BitsPerProduct = 128;
  size_t Products = 0;
  for (SelectInst *Mask : S.Masks)
    Products +=
        divideCeil(Mask->getType()->getPrimitiveSizeInBits().getFixedValue(), BitsPerProduct);
  return Products >= std::max(FewestProducts, ProductsPerTest * S.Conditions.size());
}

/// Moves tests for zero up to their adjoints, so that they cut the block in fewer places.
static void hoistConditions(BasicBlock &Block, const SmallPtrSetImpl<Value *> &Conditions) {
  for (Instruction &I : make_early_inc_range(Block))
    if (isa<FCmpInst>(I) && Conditions.contains(&I) && isa<Constant>(I.getOperand(1)))
      if (auto *Tested = dyn_cast<Instruction>(I.getOperand(0));
          Tested && Tested->getParent() == &Block && !isa<PHINode>(Tested))
        I.moveAfter(Tested);
}

static void findStretches(BasicBlock &Block, const MaskSet &Masks,
                          const SmallPtrSetImpl<Value *> &Conditions,
                          SmallVectorImpl<Stretch> &Found) {
  Stretch S = {&*Block.getFirstInsertionPt()};
  for (Instruction &I : make_range(Block.getFirstInsertionPt(), Block.end())) {
    // A store that clears a shadow stays with its neighbours, so that they can be paired.
    if (Conditions.contains(&I) || I.isTerminator() || isa<AllocaInst>(I) ||
        (isa<StoreInst>(I) && S.First == &I) || (isa<CallBase>(I) && I.mayHaveSideEffects())) {
      if (pays(S))
        Found.push_back(S);
      S = {I.getNextNode()};
      continue;
    }
    S.Last = &I;
    if (auto *Mask = dyn_cast<SelectInst>(&I); Mask && Masks.contains(Mask)) {
      S.Masks.push_back(Mask);
      S.Conditions.insert(Mask->getCondition());
    }
  }
}

static Value *createAnyActs(IRBuilderBase &B, ArrayRef<Value *> Conditions) {
  Value *AnyActs = B.getFalse();
  for (Value *Condition : Conditions) {
    Value *Acts = B.CreateFreeze(Condition);
    AnyActs = B.CreateOr(Acts->getType()->isVectorTy() ? B.CreateOrReduce(Acts) : Acts, AnyActs);
  }
  return AnyActs;
}

static void addUnmaskedVersion(const Stretch &S) {
  BasicBlock *Head = S.First->getParent(), *Masked = Head->splitBasicBlock(S.First, "masked");
  BasicBlock *Tail = Masked->splitBasicBlock(S.Last->getNextNode());
  ValueToValueMapTy Map;
  BasicBlock *Plain = CloneBasicBlock(Masked, Map, ".plain", Head->getParent());
  Plain->moveAfter(Head);
  remapInstructionsInBlocks({Plain}, Map);
  IRBuilder<> B(Tail, Tail->begin());
  for (Instruction &I : *Masked)
    if (I.isUsedOutsideOfBlock(Masked)) {
      PHINode *Joined = B.CreatePHI(I.getType(), 2);
      I.replaceUsesOutsideBlock(Joined, Masked);
      Joined->addIncoming(&I, Masked);
      Joined->addIncoming(Map[&I], Plain);
    }
  for (SelectInst *Mask : S.Masks) {
    auto *Copy = cast<SelectInst>(Map[Mask]);
    Copy->replaceAllUsesWith(Copy->getFalseValue());
    Copy->eraseFromParent();
  }

  Instruction *Jump = Head->getTerminator();
  B.SetInsertPoint(Jump);
  B.CreateCondBr(createAnyActs(B, S.Conditions.getArrayRef()), Masked, Plain);
  Jump->eraseFromParent();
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
  Loop &Plain = versionLoop(L, createAnyActs(B, Conditions.getArrayRef()), A);
  for (BasicBlock *Block : Plain.blocks())
    for (Instruction &I : make_early_inc_range(*Block))
      if (marks::Mask.isOn(I) && Conditions.contains(I.getOperand(0))) {
        I.replaceAllUsesWith(I.getOperand(2));
        I.eraseFromParent();
      }
  return true;
}

void addUnmaskedVersions(Function &F, const MaskSet &Masks, FunctionAnalysisManager &Analyses) {
  if (!hasLoops(F))
    return;
  closeLoops(F, Analyses);
  LoopAnalyses A = loopAnalysesOf(F, Analyses);
  SmallPtrSet<Value *, 32> Conditions;
  SmallMapVector<Loop *, SmallSetVector<BasicBlock *, 4>, 4> ByLoop;
  for (SelectInst *Mask : Masks)
    if (Loop *L = A.LI.getLoopFor(Mask->getParent()); L && !hasDisableAllTransformsHint(L)) {
      Conditions.insert(Mask->getCondition());
      ByLoop[L].insert(Mask->getParent());
    }
  SmallVector<BasicBlock *> Left;
  for (auto &[L, Blocks] : ByLoop)
    if (!(L->isInnermost() && unmaskLoop(*L, Masks, A)) && !mayBeVectorized(*L, A.SE))
      append_range(Left, Blocks);
  SmallVector<Stretch> Stretches;
  for (BasicBlock *Block : Left) {
    hoistConditions(*Block, Conditions);
    findStretches(*Block, Masks, Conditions, Stretches);
  }
  for_each(Stretches, addUnmaskedVersion);
  Analyses.invalidate(F, PreservedAnalyses::none());
}

} // namespace kinase
