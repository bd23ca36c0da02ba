#include "Loops/Reductions.h"

#include "Loops/Summary.h"
#include "Rules/IROperations.h"

#include "llvm/Analysis/LoopIterator.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace kinase {

/// The partial sum that a step adds to, or null if this is no step that only a merge uses.
static Value *sumBefore(Value *V, const Reduction &Sum) {
  auto *Step = dyn_cast<Instruction>(V);
  if (!isa<BinaryOperator, IntrinsicInst>(V) || !V->hasOneUser())
    return nullptr;
  return *find_if(Step->operand_values(),
                  [&](Value *Operand) { return Sum.contains(dyn_cast<Instruction>(Operand)); });
}

/// What `V` adds to `Before`, as the two factors of a product.
static std::pair<Value *, Value *> termOf(Value *V, Value *Before) {
  Constant *One = ConstantFP::get(V->getType(), 1);
  if (V == Before)
    return {ConstantFP::getNegativeZero(V->getType()), One};
  auto &Step = *cast<Instruction>(V);
  if (isa<IntrinsicInst>(Step))
    return {Step.getOperand(0), Step.getOperand(1)};
  Value *Term = Step.getOperand(Step.getOperand(0) == Before);
  return {Step.getOpcode() == Instruction::FSub ? IRBuilder<>(&Step).CreateFNeg(Term) : Term, One};
}

/// A term that is added or subtracted is scaled by a sign, and so used once.
static Value *factorSign(Instruction &Merge) {
  Value *Term = nullptr;
  bool IsFirst = match(&Merge, m_Select(m_Value(), m_Value(Term), m_FNeg(m_Deferred(Term))));
  if (!IsFirst && !match(&Merge, m_Select(m_Value(), m_FNeg(m_Value(Term)), m_Deferred(Term))))
    return &Merge;
  IRBuilder<> B(&Merge);
  auto Sign = [&](bool IsPlus) { return ConstantFP::get(Merge.getType(), IsPlus ? 1 : -1); };
  return B.CreateFMul(Term, B.CreateSelect(Merge.getOperand(0), Sign(IsFirst), Sign(!IsFirst)));
}

/// Turns the merge of two short arms without effects into a select, which vectors can do. What the
/// select drops adds nothing to a derivative, not even a NaN.
static bool flatten(Instruction &Merge) {
  constexpr size_t LongestArm = 12;
  BasicBlock *Join = Merge.getParent(), *IfTrue = nullptr, *IfFalse = nullptr;
  BranchInst *Fork = isa<PHINode>(Merge) ? GetIfCondition(Join, IfTrue, IfFalse) : nullptr;
  if (!Fork)
    return false;
  SmallVector<BasicBlock *, 2> Arms = {IfTrue, IfFalse};
  erase(Arms, Fork->getParent());
  auto IsCheap = [](Instruction &I) {
    const ScalarRule *Rule = findScalarRule(I);
    return I.isTerminator() || (isSafeToSpeculativelyExecute(&I) && !I.mayReadFromMemory() &&
                                (Rule ? !isExpensive(*Rule) : !isa<CallBase>(I)));
  };
  if (any_of(Arms,
             [&](BasicBlock *Arm) { return Arm->size() > LongestArm || !all_of(*Arm, IsCheap); }))
    return false;
  for (BasicBlock *Arm : Arms)
    for (Instruction &I : make_early_inc_range(drop_end(*Arm)))
      I.moveBefore(*Fork->getParent(), Fork->getIterator());
  for (PHINode &Phi : make_early_inc_range(Join->phis())) {
    Phi.replaceAllUsesWith(IRBuilder<>(Fork).CreateSelect(Fork->getCondition(),
                                                          Phi.getIncomingValueForBlock(IfTrue),
                                                          Phi.getIncomingValueForBlock(IfFalse)));
    Phi.eraseFromParent();
  }
  return true;
}

/// A step that may be fused stays so, as its rounding must not change. The factors of a phi's would
/// have to be taped.
static void mergeStepsAt(Instruction &Merge, Reduction &Sum) {
  auto Arms = drop_begin(Merge.operands(), isa<SelectInst>(Merge));
  auto AllFollow = [&](Value *Before) {
    return Before &&
           all_of(Arms, [&](Value *Arm) { return Arm == Before || sumBefore(Arm, Sum) == Before; });
  };
  Value *Before = *Arms.begin();
  if (all_equal(Arms) || (!AllFollow(Before) && !AllFollow(Before = sumBefore(Before, Sum))))
    return;
  bool IsFused = any_of(Arms, [&](Value *Arm) { return Arm != Before && isa<IntrinsicInst>(Arm); });
  if (IsFused && isa<PHINode>(Merge))
    return;
  IRBuilder<> B(Merge.getParent(), *Merge.getInsertionPointAfterDef());
  B.SetCurrentDebugLocation(Merge.getDebugLoc());
  Instruction *Factors = IsFused ? B.Insert(Merge.clone()) : nullptr;
  FastMathFlags Flags = FastMathFlags::getFast();
  SmallDenseMap<Value *, std::pair<Value *, Value *>> Terms;
  for (Use &Arm : Arms) {
    if (Arm != Before)
      Flags &= cast<Instruction>(Arm)->getFastMathFlags();
    auto &Term = Terms[Arm];
    Term = Term.first ? Term : termOf(Arm, Before);
    Arm.set(Term.first);
    if (Factors)
      Factors->setOperand(Arm.getOperandNo(), Term.second);
  }
  Instruction *Step =
      IsFused ? B.CreateIntrinsic(Intrinsic::fmuladd, Merge.getType(), {Before, Factors, Before})
              : B.Insert<Instruction>(BinaryOperator::CreateFAdd(Before, Before));
  Step->copyFastMathFlags(Flags);
  Merge.replaceAllUsesWith(Step);
  Step->setOperand(0, factorSign(Merge));
  Sum.remove(&Merge);
  Sum.insert(Step);
  for (Value *Old : make_first_range(Terms))
    if (Old != Before) {
      Sum.remove(cast<Instruction>(Old));
      cast<Instruction>(Old)->eraseFromParent();
    }
}

/// Calls `Visit` on each place where the paths of a reduction meet, the earlier ones first.
static void forEachMerge(Function &F, FunctionAnalysisManager &Analyses,
                         function_ref<void(Instruction &, Reduction &)> Visit) {
  // A shortcut at an equality is found by the sum that it leaves as it is.
  auto TestsEquality = [](const BasicBlock *Block) {
    return any_of(*Block, [](const Instruction &I) {
      return isa<FCmpInst>(I) && cast<FCmpInst>(I).isEquality();
    });
  };
  const LoopInfo &Loops = Analyses.getResult<LoopAnalysis>(F);
  for (Loop *L : Loops.getLoopsInPreorder()) {
    if (!L->isLoopSimplifyForm() || any_of(L->blocks(), TestsEquality))
      continue;
    LoopBlocksRPO Order(L);
    Order.perform(&Loops);
    for (PHINode &Phi : L->getHeader()->phis()) {
      Reduction Sum = findReduction(Phi, *L);
      SmallVector<WeakVH> Merges;
      for (BasicBlock *Block : make_range(Sum.empty() ? Order.end() : Order.begin(), Order.end()))
        for (Instruction &I : *Block)
          if (Loops[Block] == L && Sum.contains(&I) && &I != &Phi && isa<PHINode, SelectInst>(I))
            Merges.emplace_back(&I);
      for (Value *Merge : Merges)
        if (Merge)
          Visit(*cast<Instruction>(Merge), Sum);
    }
  }
}

bool mergeSteps(Function &F, FunctionAnalysisManager &Analyses) {
  bool Flattened = false;
  forEachMerge(F, Analyses, [&](Instruction &Merge, Reduction &) { Flattened |= flatten(Merge); });
  forEachMerge(F, Analyses, mergeStepsAt);
  Analyses.invalidate(F, PreservedAnalyses::allInSet<CFGAnalyses>());
  return Flattened;
}

} // namespace kinase
