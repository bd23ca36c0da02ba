#include "Shadow/ActivityTests.h"

#include "Core/ActivityTest.h"
#include "NormalForm/ControlFlow.h"
#include "Support/Functions.h"
#include "Support/Leaves.h"
#include "Support/Options.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Cloning.h"
#include "llvm/Transforms/Utils/LoopUtils.h"

using namespace llvm;

namespace kinase {

Value *selectIfActive(IRBuilderBase &B, Value *IsActive, Value *IfActive, Value *IfConstant) {
  if (auto *Known = dyn_cast<ConstantInt>(IsActive))
    return Known->isOne() ? IfActive : IfConstant;
  SelectInst *Select = B.Insert(SelectInst::Create(IsActive, IfActive, IfConstant));
  Select->setMetadata(ActivityTestMetadata, MDNode::get(B.getContext(), {}));
  return Select;
}

using Selects = SmallVector<SelectInst *>;

template <class Blocks>
static Selects findTests(Blocks &&Region, function_ref<bool(Value *)> IsKnownOnEntry) {
  Selects Found;
  for (BasicBlock *Block : Region)
    for (Instruction &I : *Block)
      if (auto *Select = dyn_cast<SelectInst>(&I))
        if (isActivityTest(*Select) && IsKnownOnEntry(Select->getCondition()))
          Found.push_back(Select);
  return Found;
}

/// Folds the guards, and returns the test under which that is right.
static Value *assumeActive(IRBuilderBase &B, const Selects &Folded) {
  SmallSetVector<Value *, 4> Tests;
  for (SelectInst *Select : Folded) {
    Tests.insert(Select->getCondition());
    Select->replaceAllUsesWith(Select->getTrueValue());
    Select->eraseFromParent();
  }
  return B.CreateFreeze(B.CreateAnd(Tests.getArrayRef()));
}

void addRareVersion(Loop &L, function_ref<Value *(IRBuilderBase &)> IsCommon) {
  Function &F = *L.getHeader()->getParent();
  BasicBlock *Preheader = L.getLoopPreheader();
  ValueToValueMapTy Map;
  SmallVector<BasicBlock *> Copies;
  for (BasicBlock *Block : L.blocks())
    Map[Block] = Copies.emplace_back(CloneBasicBlock(Block, Map, ".rare", &F));
  remapInstructionsInBlocks(Copies, Map);
  SmallVector<BasicBlock *> Exits;
  L.getUniqueExitBlocks(Exits);
  for (BasicBlock *Exit : Exits)
    for (PHINode &Phi : Exit->phis())
      for (unsigned Index : seq(Phi.getNumIncomingValues()))
        if (Value *From = Map.lookup(Phi.getIncomingBlock(Index))) {
          Value *Copy = Map.lookup(Phi.getIncomingValue(Index));
          Phi.addIncoming(Copy ? Copy : Phi.getIncomingValue(Index), cast<BasicBlock>(From));
        }
  // The general version is rare, so it is not worth the vectoriser's or the unroller's time.
  LLVMContext &Context = F.getContext();
  MDNode *Plain = MDNode::get(Context, MDString::get(Context, "llvm.loop.disable_nonforced"));
  cast<BasicBlock>(Map[L.getLoopLatch()])
      ->getTerminator()
      ->setMetadata(LLVMContext::MD_loop,
                    makePostTransformationMetadata(Context, nullptr, {}, Plain));

  Instruction *Entry = Preheader->getTerminator();
  IRBuilder<> B(Entry);
  B.CreateCondBr(IsCommon(B), L.getHeader(), cast<BasicBlock>(Map[L.getHeader()]));
  Entry->eraseFromParent();
}

static bool comparesArguments(Value *Test) {
  auto *Compare = dyn_cast<ICmpInst>(Test);
  return Compare && all_of(Compare->operands(), IsaPred<Argument>);
}

static void versionFunction(Function &F, const Selects &OnArguments) {
  Function *General = createFunctionLike(F, F.getFunctionType(), ".mixed");
  ValueToValueMapTy Map;
  for (auto [Old, New] : zip(F.args(), General->args()))
    Map[&Old] = &New;
  copyBody(F, *General, Map);
  for (Attribute::AttrKind Kind : {Attribute::NoInline, Attribute::Cold})
    General->addFnAttr(Kind);

  BasicBlock::iterator Start = F.getEntryBlock().getFirstNonPHIOrDbgOrAlloca();
  IRBuilder<> B(Start->getParent(), Start);
  B.SetInsertPoint(B.CreateUnreachable());
  Instruction *Mark = &*B.GetInsertPoint();
  for (SelectInst *Select : OnArguments)
    Select->setCondition(B.Insert(cast<Instruction>(Select->getCondition())->clone()));
  Instruction *Rare = SplitBlockAndInsertIfThen(
      B.CreateNot(assumeActive(B, OnArguments)), Mark, /*Unreachable=*/true,
      MDBuilder(F.getContext()).createUnlikelyBranchWeights());
  Mark->eraseFromParent();
  B.SetInsertPoint(Rare);
  createReturn(B, unpack(B, B.CreateCall(General, Values(make_pointer_range(F.args())))));
  Rare->eraseFromParent();
}

void versionOnActivity(Function &F, FunctionAnalysisManager &Analyses) {
  constexpr unsigned LargestCopied = 1000;
  auto Blocks = make_pointer_range(F);
  if (!options::VersionMixed || findTests(Blocks, [](Value *) { return true; }).empty())
    return;
  closeLoops(F, Analyses);
  LoopInfo &Loops = Analyses.getResult<LoopAnalysis>(F);
  Selects OnArguments = findTests(Blocks, comparesArguments);
  if (Loops.empty() && !OnArguments.empty() && F.getInstructionCount() <= LargestCopied)
    versionFunction(F, OnArguments);
  for (Loop *L : Loops.getLoopsInPreorder()) {
    size_t Size = 0;
    for (BasicBlock *Block : L->blocks())
      Size += L->isInnermost() ? Block->size() : 0;
    if (!L->isInnermost() || !L->isLoopSimplifyForm() || !L->isSafeToClone() ||
        Size > LargestCopied || hasDisableAllTransformsHint(L))
      continue;
    Selects Invariant =
        findTests(L->blocks(), [&](Value *Test) { return L->isLoopInvariant(Test); });
    if (!Invariant.empty())
      addRareVersion(*L, [&](IRBuilderBase &B) { return assumeActive(B, Invariant); });
  }
  Analyses.invalidate(F, PreservedAnalyses::none());
}

} // namespace kinase
