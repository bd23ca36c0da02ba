// 1. The forward sweep is the primal with its shadows.
// 2. The reverse sweep is emitted into a function of its own, and names primal values freely.
// 3. The tape is planned, and those placeholders are resolved.
// 4. Unless the key asks for two halves, the reverse sweep moves in behind the forward one.
#include "Reverse/Gradient.h"

#include "Core/Intrinsics.h"
#include "Loops/Variance.h"
#include "Reverse/AdjointRules.h"
#include "Reverse/EarlyAdjoints.h"
#include "Reverse/Mirror.h"
#include "Reverse/ThreadOrder.h"
#include "Reverse/Windows.h"
#include "Shadow/Handover.h"
#include "Support/Functions.h"
#include "Support/Options.h"
#include "Support/Worklist.h"
#include "Tape/Remarks.h"
#include "Tape/Storage.h"

#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace kinase {

/// The comparisons and conversions of floats that may round differently when they are computed
/// again: with or without fusing, in another order, or by a library's vector code.
static DenseSet<const Value *> findDecisions(Function &F) {
  DenseSet<const Value *> Unstable, Decisions;
  for (BasicBlock *Block : ReversePostOrderTraversal<Function *>(&F))
    for (Instruction &I : *Block) {
      bool FromUnstable = any_of(I.operands(), [&](Value *V) { return Unstable.contains(V); });
      const ScalarRule *Rule = findScalarRule(I);
      const auto *Fused = dyn_cast<IntrinsicInst>(&I);
      bool MayVary =
          Rule && ((isa<FPMathOperator>(I) && I.getFastMathFlags().any()) || isExpensive(*Rule) ||
                   (Fused && Fused->getIntrinsicID() == Intrinsic::fmuladd));
      if (!I.getType()->isFPOrFPVectorTy() && FromUnstable)
        Decisions.insert(&I);
      else if (!isa<PHINode>(I) && (FromUnstable || MayVary))
        Unstable.insert(&I);
    }
  return Decisions;
}

/// The first run of an iteration that is sure to return has no effect but its sums, which may lead
/// nowhere but to other such runs.
static void dropIfUnneeded(Instruction &Run, const SmallSetVector<Instruction *, 4> &FirstRuns) {
  Function &Body = *cast<CallBase>(Run).getCalledFunction();
  if (findLiveBlocks(Body).size() != Body.size())
    return;
  Worklist<Instruction *> Dependent(&Run);
  for (Instruction *I : Dependent) {
    if (I->isTerminator() || (I->mayHaveSideEffects() && !FirstRuns.contains(I)))
      return;
    for (User *U : I->users())
      Dependent.insert(cast<Instruction>(U));
  }
  Run.replaceAllUsesWith(Constant::getNullValue(Run.getType()));
  Run.eraseFromParent();
}

/// The tape is uniform. So in place of each value that varies, this makes the plan save the vector
/// of all its lanes.
static void saveAllLanes(const Sweeps &S, TapePlan &Plan, unsigned Width) {
  if (Width == 1)
    return;
  Variance Lanes(S.Forward);
  IRBuilder<> B(S.Forward.getContext());
  for (auto [V, Why] : Plan.Saved.takeVector()) {
    if (!Lanes.varies(V) || (!S.Split && !S.loopOf(V))) {
      Plan.Saved[V] = Why;
      continue;
    }
    setInsertPointAfter(B, *V);
    Value *Joined = createJoin(B, V, Width);
    V->replaceUsesWithIf(createSplit(B, Joined, V->getType()),
                         [&](const Use &U) { return U.getUser() != Joined; });
    Plan.Saved[Joined] = Why;
  }
}

namespace {
class GradientEmitter final : MirrorContents {
public:
  GradientEmitter(const Emission &E, FunctionAnalysisManager &Analyses)
      : E(E), Facts(*E.Key.Facts), Analyses(Analyses), Forward(*E.Functions.First), Body(E),
        B(Forward.getContext()), Sums(Facts, E.Machine, B), Rules(E, Body, Sums, B), Early(E, Body),
        Team(E, Body) {}
  void run();

private:
  void emitForwardSweep();
  ReturnInst *returnFromForwardSweep(ReturnInst &Old);
  ReverseLoop startLoop(const Reversal &Plan, bool IsCounted);
  Value *emitReverseSweep(Function &Reverse);
  void leaveFrame(ReturnInst &Return, Value *Frame);
  void join(ReturnInst &Return, Function &Reverse);

  void reverseBlock(BasicBlock &Block) override;
  void reverseEdge(BasicBlock &From, BasicBlock &To) override;
  void finish() override;

  const Emission &E;
  const FunctionFacts &Facts;
  FunctionAnalysisManager &Analyses;
  Function &Forward;
  ShadowedBody Body;
  IRBuilder<> B;
  Adjoints Sums;
  AdjointRules Rules;
  EarlyAdjoints Early;
  ThreadOrder Team;
  DenseMap<const BasicBlock *, BasicBlock *> OldBlocks;
  DenseMap<const Instruction *, Value *> LeftForReverse;
  /// The arguments of the function that the reverse sweep ends up in.
  Bundle ReverseArguments;
  /// Where the reverse sweep ends, and with what.
  Instruction *End = nullptr;
  Values Gradients;
};
} // namespace

void GradientEmitter::emitForwardSweep() {
  Early.takeSeeds();
  for (Instruction *Old : Body.order()) {
    Team.record(*Old);
    if (Facts[Old].Callee && Facts[Old].When == Timing::Early)
      Early.emitCall(*cast<CallBase>(Old));
    else if (Value *Left = Body.emit(*Old).ForReverse)
      LeftForReverse[Old] = Left;
  }
  Body.finish();
  for (BasicBlock &Old : *Facts.F)
    OldBlocks[Body.block(&Old)] = &Old;
}

/// Replaces the primal's `ret` by one that keeps alive just what the derivative returns.
ReturnInst *GradientEmitter::returnFromForwardSweep(ReturnInst &Old) {
  Values Zeros;
  for (Type *Ty : Facts.F->getFunctionType()->params())
    for (const Leaf &L : leavesOf(Ty))
      Zeros.push_back(Constant::getNullValue(L.Ty));
  return Body.returnAt(Old, Zeros, Constant::getNullValue(B.getPtrTy()));
}

void GradientEmitter::reverseBlock(BasicBlock &Block) {
  for (Instruction &Old : reverse(*OldBlocks.lookup(&Block))) {
    if (isa<ReturnInst>(Old))
      for (auto [Result, Seed] : zip(returnedLeaves(*Facts.F), ReverseArguments.Floats))
        Sums.add(Result, Seed);
    if (!Early.handOver(Old, Sums))
      Team.replay(B, Old, [&] { Rules.emit(Old, LeftForReverse.lookup(&Old)); });
  }
  if (!Block.isEntryBlock())
    Sums.flush();
}

void GradientEmitter::reverseEdge(BasicBlock &From, BasicBlock &To) {
  SmallVector<std::pair<Value *, Change>> Passed;
  for (PHINode &Phi : OldBlocks.lookup(&To)->phis())
    Passed.emplace_back(Phi.getIncomingValueForBlock(OldBlocks.lookup(&From)), Sums.take(&Phi));
  for (auto [Incoming, Adjoint] : Passed)
    Sums.add(Incoming, Adjoint);
  Sums.flush();
}

void GradientEmitter::finish() {
  for (Value *Parameter : receivedLeaves(*Facts.F))
    Gradients.push_back(Parameter ? Sums.takeOrZero(Parameter) : nullptr);
  End = B.CreateUnreachable();
}

ReverseLoop GradientEmitter::startLoop(const Reversal &Plan, bool IsCounted) {
  ReverseLoop Reversed;
  Reversed.Upward = Plan.Upward && IsCounted;
  if (!Plan.Gate)
    return Reversed;
  auto &Choice = *cast<Instruction>(Body.primal(Plan.Gate->getUser()));
  if (auto *Select = dyn_cast<SelectInst>(&Choice)) {
    Reversed.Gate = Select->getCondition();
    Reversed.Opens = Plan.Gate->getOperandNo() == 1;
    return Reversed;
  }
  setInsertPointAfter(B, Choice);
  Partial P = emitPartial(B, *findScalarRule(Choice), Choice, Plan.Gate->getOperandNo());
  Reversed.Gate = P.K == Partial::Where ? P.V : nullptr;
  return Reversed;
}

/// Returns the frame.
Value *GradientEmitter::emitReverseSweep(Function &Reverse) {
  BlockSet Live = findLiveBlocks(Forward);
  const LoopInfo &Loops = Analyses.getResult<LoopAnalysis>(Forward);
  SmallVector<Loop *> Reversed(Loops.getLoopsInPreorder());
  erase_if(Reversed, [&](Loop *L) {
    return !Live.contains(L->getHeader()) ||
           !Facts.Reversals.contains(OldBlocks.lookup(L->getHeader()));
  });
  Iterations Counts(Reversed, Live, Analyses.getResult<ScalarEvolutionAnalysis>(Forward));
  Sweeps S = {
      Forward, Reverse, E.Key.Split, Loops, Counts, Body.repeatableLoads(), findDecisions(Forward)};
  S.RecomputesAll = E.Machine.isGpu();
  for (Loop *L : Reversed) {
    Reversal Plan = Facts.Reversals.lookup(OldBlocks.lookup(L->getHeader()));
    S.ReverseLoops[L] = startLoop(Plan, Counts.lastOf(L));
    if (!E.Machine.isGpu())
      for (const Value *Load : Plan.Repeating)
        S.Repeating.insert(Body.primal(Load));
  }
  if (options::CopyRows && !E.Machine.isGpu())
    findWindows(S, Analyses);
  buildMirror(S, Live, Analyses.getResult<DominatorTreeAnalysis>(Forward), B, *this);
  TapePlan Plan = planTape(S);
  remarkOnTape(S, Plan);
  saveAllLanes(S, Plan, E.Key.Width);
  return emitTape(
      S, Plan, {E.Machine, Body.arguments().Arena, Body.scopes().tape(), ReverseArguments.Frame});
}

void GradientEmitter::leaveFrame(ReturnInst &Return, Value *Frame) {
  if (Value *Slot = Body.arguments().Frame)
    IRBuilder<>(Forward.getEntryBlock().getTerminator()).CreateStore(Frame, Slot);
  else
    Body.returnAt(Return, {}, Frame);
}

void GradientEmitter::join(ReturnInst &Return, Function &Reverse) {
  BasicBlock *Start = &Reverse.getEntryBlock();
  for (Instruction &I : make_early_inc_range(*Start))
    if (isa<AllocaInst>(I))
      I.moveBefore(Forward.getEntryBlock(), Forward.getEntryBlock().begin());
  Forward.splice(Forward.end(), &Reverse);
  Reverse.eraseFromParent();
  if (Facts.HandsOver) {
    HandoverEmitter Handover(B, E.Machine, Body.arguments().Arena);
    B.SetInsertPoint(&Return);
    Handover.turn();
    B.SetInsertPoint(End);
    Handover.finish(/*MayKeep=*/true);
  }
  B.SetInsertPoint(&Return);
  B.CreateBr(Start);
  Return.eraseFromParent();
}

void GradientEmitter::run() {
  emitForwardSweep();
  ReturnInst *Return = findReturn(Forward);
  Function *Reverse = E.Functions.Second;
  if (Return)
    Return = returnFromForwardSweep(*Return);
  if (!Return && Reverse)
    IRBuilder<>(BasicBlock::Create(B.getContext(), "", Reverse)).CreateUnreachable();
  if (!Return || !Facts.HasFloats)
    return;

  Signature Last = E.Key.Split ? Signature(E.Key, Signature::Adjoint) : firstSignature(E.Key);
  ReverseArguments = Last.arguments(E.Key.Split ? *Reverse : Forward);
  if (!E.Key.Split)
    Reverse = createFunctionLike(Forward, FunctionType::get(B.getVoidTy(), false), ".reverse");
  Value *Frame = emitReverseSweep(*Reverse);
  Analyses.clear(Forward, Forward.getName());

  if (E.Key.Split) {
    B.SetInsertPoint(End);
    Last.createReturn(B, {nullptr, nullptr, {}, {}, Gradients});
    End->eraseFromParent();
    leaveFrame(*Return, Frame);
    giveOwnScope(*Reverse, Forward);
  } else {
    join(*Return, *Reverse);
    Early.finishLateStores(*End);
    Body.returnAt(*End, Gradients);
  }
  SmallSetVector<Instruction *, 4> FirstRuns;
  for (Instruction *Old : Body.order())
    if (Facts[Old].When == Timing::Rerun)
      FirstRuns.insert(cast<Instruction>(Body.primal(Old)));
  for (Instruction *Run : FirstRuns)
    dropIfUnneeded(*Run, FirstRuns);
}

void emitGradient(const Emission &E, FunctionAnalysisManager &Analyses) {
  GradientEmitter(E, Analyses).run();
}

} // namespace kinase
