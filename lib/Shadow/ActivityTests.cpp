#include "Shadow/ActivityTests.h"

#include "Loops/Versioner.h"
#include "NormalForm/ControlFlow.h"
#include "Support/Functions.h"
#include "Support/Leaves.h"
#include "Support/Marks.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/Transforms/Scalar/SROA.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/LoopUtils.h"

using namespace llvm;

namespace kinase {

Value *selectIfActive(IRBuilderBase &B, Value *IsActive, Value *IfActive, Value *IfConstant) {
  if (auto *Known = dyn_cast<ConstantInt>(IsActive))
    return Known->isOne() ? IfActive : IfConstant;
  SelectInst *Select = B.Insert(SelectInst::Create(IsActive, IfActive, IfConstant));
  marks::ActivityTest.set(*Select);
  return Select;
}

using Selects = SmallVector<SelectInst *>;

template <class Blocks>
static Selects findTests(Blocks &&Region, function_ref<bool(Value *)> IsKnownOnEntry) {
  Selects Found;
  for (BasicBlock *Block : Region)
    for (Instruction &I : *Block)
      if (auto *Select = dyn_cast<SelectInst>(&I))
        if (marks::ActivityTest.isOn(*Select) && IsKnownOnEntry(Select->getCondition()))
          Found.push_back(Select);
  return Found;
}

/// Whether all their pointers are active.
static Value *createJointTest(IRBuilderBase &B, const Selects &All) {
  SmallSetVector<Value *, 4> Tests;
  for (SelectInst *Select : All)
    Tests.insert(Select->getCondition());
  return B.CreateFreeze(B.CreateAnd(Tests.getArrayRef()));
}

static void assumeActive(const Selects &All) {
  for (SelectInst *Select : All) {
    Select->replaceAllUsesWith(Select->getTrueValue());
    Select->eraseFromParent();
  }
}

static bool comparesArguments(Value *Test) {
  auto *Compare = dyn_cast<ICmpInst>(Test);
  return Compare && all_of(Compare->operands(), IsaPred<Argument>);
}

static void versionFunction(Function &F, const Selects &OnArguments) {
  Function *General = createFunctionLike(F, F.getFunctionType(), ".mixed");
  ValueToValueMapTy Map;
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
      B.CreateNot(createJointTest(B, OnArguments)), Mark, /*Unreachable=*/true,
      MDBuilder(F.getContext()).createUnlikelyBranchWeights());
  Mark->eraseFromParent();
  assumeActive(OnArguments);
  B.SetInsertPoint(Rare);
  createReturn(B, unpack(B, B.CreateCall(General, Values(make_pointer_range(F.args())))));
  Rare->eraseFromParent();
}

/// A few mixed pointers get versions for both outcomes. All others are expected to be active.
static void versionInnerLoop(Loop &L, unsigned MostMixed, LoopAnalyses &A) {
  constexpr unsigned LargestMultiplied = 120;
  SmallSetVector<Value *, 2> Mixed;
  Selects All = findTests(L.blocks(), [&](Value *Test) {
    auto *Compare = dyn_cast<Instruction>(Test);
    bool IsMixed = Compare && marks::OftenConstant.isOn(*Compare), Moved = false;
    if (!L.makeLoopInvariant(Test, Moved))
      return false;
    if (IsMixed && Mixed.insert(Test) && Moved)
      marks::OftenConstant.set(*Compare);
    return true;
  });
  IRBuilder<> B(L.getLoopPreheader()->getTerminator());
  if (Mixed.empty() || Mixed.size() > MostMixed || !canCopy(L, LargestMultiplied)) {
    if (!All.empty())
      markAsRare(versionLoop(L, createJointTest(B, All), A));
    return assumeActive(All);
  }
  Loop &IfConstant = versionLoop(L, B.CreateFreeze(Mixed.front()), A);
  for (Loop *Version : {&L, &IfConstant}) {
    for (SelectInst *Select :
         findTests(Version->blocks(), [&](Value *Test) { return Test == Mixed.front(); })) {
      Select->replaceAllUsesWith(Version == &L ? Select->getTrueValue() : Select->getFalseValue());
      Select->eraseFromParent();
    }
    versionInnerLoop(*Version, MostMixed - 1, A);
  }
}

void versionOnActivity(Function &F, FunctionAnalysisManager &Analyses) {
  constexpr unsigned LargestCopied = 1000, MostMixed = 2;
  auto Blocks = make_pointer_range(F);
  if (findTests(Blocks, [](Value *) { return true; }).empty())
    return;
  closeLoops(F, Analyses);
  LoopAnalyses A = loopAnalysesOf(F, Analyses);
  Selects OnArguments = findTests(Blocks, comparesArguments);
  if (A.LI.empty() && !OnArguments.empty() && F.getInstructionCount() <= LargestCopied)
    versionFunction(F, OnArguments);
  for (Loop *L : A.LI.getLoopsInPreorder()) {
    if (!L->isInnermost() || !canCopy(*L, LargestCopied) || hasDisableAllTransformsHint(L))
      continue;
    versionInnerLoop(*L, MostMixed, A);
  }
  Analyses.invalidate(F, PreservedAnalyses::none());
  // What a version adds to the spare shadow of a constant is dead.
  Analyses.invalidate(F, SROAPass(SROAOptions::PreserveCFG).run(F, Analyses));
}

} // namespace kinase
