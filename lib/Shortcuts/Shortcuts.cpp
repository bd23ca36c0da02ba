#include "Shortcuts/Shortcuts.h"

#include "Core/Intrinsics.h"
#include "NormalForm/PrivateCopy.h"
#include "Shortcuts/Searches.h"
#include "Shortcuts/Trial.h"
#include "Support/Bitcode.h"
#include "Support/Calls.h"
#include "Support/Compat.h"
#include "Support/Functions.h"
#include "Support/Marks.h"

#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/PromoteMemToReg.h"

using namespace llvm;

namespace kinase {

using namespace shortcuts;

/// Puts `B` in a new block that runs if the condition holds, which is seldom.
static void enterIf(IRBuilderBase &B, Value *Condition) {
  B.SetInsertPoint(
      SplitBlockAndInsertIfThen(Condition, B.GetInsertPoint(), /*Unreachable=*/false,
                                MDBuilder(B.getContext()).createUnlikelyBranchWeights()));
}

namespace {
/// Rewrites the choices in the copy of one function.
class ChoiceRewriter {
public:
  ChoiceRewriter(Function &Copy, ValueToValueMapTy &Map, Speculator &Callees)
      : Copy(Copy), Map(Map), Callees(Callees), B(Copy.getContext()) {}
  void run(ArrayRef<Shortcut> Shortcuts);

private:
  template <class T> T *copyOf(T *Old) { return isa<Constant>(Old) ? Old : cast<T>(Map[Old]); }
  Value *keep(Value *V);
  Value *take(Value *Variable);
  Ruling prove(const Shortcut &S, Value *IsSpecial);
  void repeatOutput(const Shortcut &S, Value *Accepted);
  Ruling tryGeneralSide(const Shortcut &S);
  void steer(const Shortcut &S, Instruction &Choice, Value *Accepted);
  void joinSelect(const Shortcut &S, const Ruling &Kept);
  void joinBranch(const Shortcut &S, const Ruling &Kept);

  Function &Copy;
  ValueToValueMapTy &Map;
  Speculator &Callees;
  IRBuilder<> B;
  SmallVector<AllocaInst *> Variables;
};
} // namespace

/// A variable that is zero, but from here to where it is taken.
Value *ChoiceRewriter::keep(Value *V) {
  AllocaInst *Variable = Variables.emplace_back(createLocal(B, V->getType()));
  IRBuilder<>(Variable->getNextNode()).CreateStore(Constant::getNullValue(V->getType()), Variable);
  B.CreateStore(V, Variable);
  return Variable;
}

static Value *peek(IRBuilderBase &B, Value *Variable) {
  return B.CreateLoad(cast<AllocaInst>(Variable)->getAllocatedType(), Variable);
}

Value *ChoiceRewriter::take(Value *Variable) {
  Value *V = peek(B, Variable);
  B.CreateStore(Constant::getNullValue(V->getType()), Variable);
  return V;
}

Ruling ChoiceRewriter::prove(const Shortcut &S, Value *IsSpecial) {
  const Outcome &O = S.Outcomes.front();
  Value *General = copyOf(S.valuesOf(O, S.General).front());
  Type *Ty = General->getType();
  if (O.Sum) {
    General = B.Insert(cast<Instruction>(General)->clone());
    cast<Instruction>(General)->replaceUsesOfWith(copyOf(O.Sum), ConstantFP::getZero(Ty));
  }
  Value *IsFinite = B.CreateFCmpOLT(B.CreateUnaryIntrinsic(Intrinsic::fabs, General),
                                    ConstantFP::getInfinity(Ty));
  return {keep(B.CreateLogicalAnd(IsSpecial, IsFinite))};
}

void ChoiceRewriter::repeatOutput(const Shortcut &S, Value *Accepted) {
  enterIf(B, Accepted);
  ValueToValueMapTy Repeated;
  for (Instruction *I : map_range(S.Output, [&](Instruction *Old) { return copyOf(Old); })) {
    Repeated[I] = B.Insert(I->clone());
    RemapInstruction(cast<Instruction>(Repeated[I]), Repeated,
                     RF_IgnoreMissingLocals | RF_NoModuleLevelChanges);
  }
}

/// Returns the variables that hold the ruling.
Ruling ChoiceRewriter::tryGeneralSide(const Shortcut &S) {
  if (wantsRemarks(B.getContext()))
    remark(*S.When.Tests.front().Test, "Shortcut",
           "where these floats are equal, the derivative is that of the general side if it agrees");
  B.SetInsertPoint(copyOf(S.Choice));
  Value *IsSpecial = emitIsSpecial(B, S.When, Map);
  if (S.IsProven)
    return prove(S, IsSpecial);
  enterIf(B, IsSpecial);
  Ruling Given =
      emitTrial(B, S, Values(map_range(S.Inputs, [&](Value *V) { return copyOf(V); })), Callees);
  Ruling Kept = {keep(Given.Accepted), Given.Patch ? keep(Given.Patch) : nullptr,
                 Values(map_range(Given.Exact, [&](Value *V) { return keep(V); })),
                 Given.PatchShows};
  if (!S.Output.empty())
    repeatOutput(S, Given.Accepted);
  return Kept;
}

/// Makes a branch or a select take the general side where that is accepted.
void ChoiceRewriter::steer(const Shortcut &S, Instruction &Choice, Value *Accepted) {
  Value *Old = Choice.getOperand(0);
  Choice.setOperand(0, S.When.Special ? B.CreateAnd(Old, B.CreateNot(Accepted))
                                      : B.CreateOr(Old, Accepted));
}

void ChoiceRewriter::joinSelect(const Shortcut &S, const Ruling &Kept) {
  Instruction *Select = copyOf(S.Choice);
  B.SetInsertPoint(Select);
  Value *Accepted = take(Kept.Accepted);
  if (S.Outcomes.front().Sum)
    return steer(S, *Select, Accepted);
  Instruction *Exact = Select->clone(), *Model = Select->clone();
  steer(S, *Model, Accepted);
  Select->replaceAllUsesWith(createGraft(B, B.Insert(Exact), B.Insert(Model)));
  Select->eraseFromParent();
}

void ChoiceRewriter::joinBranch(const Shortcut &S, const Ruling &Kept) {
  B.SetInsertPoint(copyOf(S.Choice));
  steer(S, *copyOf(S.Choice), peek(B, Kept.Accepted));
  BasicBlock *Join = copyOf(S.Join);
  B.SetInsertPoint(Join, Join->getFirstInsertionPt());
  Value *Accepted = take(Kept.Accepted);
  for (auto [O, Variable] : zip(S.Outcomes, Kept.Exact)) {
    if (O.K == Outcome::Equal)
      continue;
    Instruction *Phi = copyOf(O.Result);
    SmallVector<Use *> Uses(make_pointer_range(Phi->uses()));
    Value *Exact = B.CreateSelect(Accepted, take(Variable), Phi);
    Value *Result = O.K == Outcome::Close ? createGraft(B, Exact, Phi) : Exact;
    for (Use *U : Uses)
      U->set(Result);
  }
  if (Kept.Patch) {
    Value *Patch = take(Kept.Patch);
    enterIf(B, B.CreateIsNotNull(Patch));
    emitPatch(B, Patch, Kept.PatchShows,
              Values(map_range(S.Outcomes, [&](const Outcome &O) { return copyOf(O.Result); })));
  }
}

/// All trials are called before any outcome is replaced, so that they get the replacements. Where
/// several choices have one join, each gets in before those that lie around it.
void ChoiceRewriter::run(ArrayRef<Shortcut> Shortcuts) {
  SmallVector<Ruling> Rulings(
      map_range(Shortcuts, [&](const Shortcut &S) { return tryGeneralSide(S); }));
  for (auto [S, Kept] : zip(Shortcuts, Rulings))
    S.Join ? joinBranch(S, Kept) : joinSelect(S, Kept);
  DominatorTree Dominators(Copy);
  PromoteMemToReg(Variables, Dominators);
}

/// The functions that have shortcuts, and all that lead to them.
static Worklist<Function *> findChanged(const Plan &Found, const CallTree &Tree) {
  Worklist<Function *> Changed;
  insertAll(Changed, make_first_range(Found));
  DenseMap<const Function *, SmallSetVector<Function *, 2>> Callers;
  for (const Instance &In : Tree.instances())
    for (Site Call : In.Callers)
      if (!In.UnderRule)
        Callers[&In.Code.F].insert(&Call.In->Code.F);
  for (Function *F : Changed)
    insertAll(Changed, Callers.lookup(F));
  return Changed;
}

static Function &apply(const Plan &Found, const CallTree &Tree, Speculator &Callees,
                       FunctionAnalysisManager &Analyses) {
  MapVector<Function *, Function *> Copies;
  for (Function *F : findChanged(Found, Tree)) {
    ValueToValueMapTy Map;
    Function &Copy = *(Copies[F] = &duplicate(*F, Map));
    if (const auto *Own = Found.find(F); Own != Found.end()) {
      ChoiceRewriter(Copy, Map, Callees).run(Own->second.Shortcuts);
      for (Instruction *Test : Own->second.Confirmed)
        cast<Instruction>(Map[Test])->replaceAllUsesWith(ConstantInt::getTrue(F->getContext()));
      settleComparisons(Copy);
      closeLoops(Copy, Analyses);
    }
  }
  for (Function *Copy : make_second_range(Copies))
    for (CallBase *Call : callsIn(*Copy))
      if (Function *Callee = Copies.lookup(Call->getCalledFunction()))
        Call->setCalledFunction(Callee);
  return *Copies[&Tree.root().Code.F];
}

static bool mayNeedRewriting(const Instruction &I) {
  return isOuterTest(I) ||
         ((isa<FCmpInst>(I) || comparesBytes(I)) && isPrivateCopy(*I.getFunction()) &&
          matchEquality(const_cast<Instruction &>(I)));
}

bool exposeShortcuts(Function &Root, FunctionAnalysisManager &Analyses) {
  if (!reaches(Root, mayNeedRewriting))
    return false;
  exposeSearches(Root, Analyses);
  return true;
}

Function *rewriteShortcuts(const ActivityAnalysis &Activity, bool HasHeap,
                           FunctionAnalysisManager &Analyses) {
  const CallTree &Tree = Activity.types().tree();
  Dependence Depends(Activity, Tree.config().Nested);
  Hazards Dangers(Tree.registry(), Tree.config().M, Analyses);
  Plan Found = planShortcuts(Activity, Depends, Dangers);
  Speculator Callees(Depends, Dangers, HasHeap);
  return Found.empty() ? nullptr : &apply(Found, Tree, Callees, Analyses);
}

void linkTrials(Module &M) {
  for (Function &F : make_early_inc_range(M))
    if (std::optional<StringRef> Body = marks::Trial.get(F)) {
      F.replaceAllUsesWith(M.getFunction(*Body));
      F.eraseFromParent();
    }
  if (M.getFunction("kinase_trial_open"))
    linkBitcode(M, "trialLog");
}

void settleComparisons(Function &F) {
  for (Instruction &I : instructions(F))
    if (isa<FCmpInst>(I) &&
        (cast<FCmpInst>(I).isEquality() || any_of(I.operands(), IsaPred<IntrinsicInst>)))
      marks::Settled.set(I);
}

} // namespace kinase
