// A log has to name exactly the bytes that are accessed (see Pages.h). So the logs of a loop become
// one only if each iteration makes one, and their bytes touch. A loop in which others are left gets
// a second version without them, for the replays.
#include "Checkpoint/Checkpoint.h"
#include "Loops/Summary.h"
#include "Loops/Versioner.h"
#include "Shadow/ReplayHooks.h"
#include "Support/Blocks.h"
#include "Support/Calls.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Dominators.h"

using namespace llvm;

namespace kinase {

namespace {
enum LogOperand { Logger, Start, Bytes, Kind, Counts };
} // namespace

static bool isLog(const Instruction &I) { return calledSymbol(I) == LogName; }

/// It does not matter what a run has logged if that stops it.
static bool isLogOrCheck(const Instruction &I) {
  return isLog(I) || calledSymbol(I) == "kinase_fail_if";
}

static SmallVector<Instruction *> logsIn(BasicBlock &Block) {
  return SmallVector<Instruction *>(make_pointer_range(make_filter_range(Block, isLog)));
}

/// Widens the earlier log to cover the later, if their bytes touch. `MayGrow` says that the later
/// access is sure to follow.
static bool absorb(Instruction &Earlier, const Instruction &Later, bool MayGrow,
                   ScalarEvolution &SE) {
  auto *First = dyn_cast<ConstantInt>(Earlier.getOperand(Bytes));
  auto *Second = dyn_cast<ConstantInt>(Later.getOperand(Bytes));
  uint64_t Own = cast<ConstantInt>(Earlier.getOperand(Kind))->getZExtValue();
  uint64_t Other = cast<ConstantInt>(Later.getOperand(Kind))->getZExtValue();
  if (!First || !Second || Earlier.getOperand(Counts) != Later.getOperand(Counts) ||
      (Own != Other && Own != (Other | KinaseWrites)))
    return false;
  const auto *Distance = dyn_cast<SCEVConstant>(
      SE.getMinusSCEV(SE.getSCEV(Later.getOperand(Start)), SE.getSCEV(Earlier.getOperand(Start))));
  if (!Distance)
    return false;
  int64_t Begin = Distance->getAPInt().getSExtValue(), End = Begin + Second->getSExtValue();
  if (Begin >= 0 && End <= First->getSExtValue())
    return true;
  if (!MayGrow || Own != Other || Begin > First->getSExtValue() || End < 0)
    return false;
  IRBuilder<> B(&Earlier);
  if (Begin < 0)
    Earlier.setOperand(Start, B.CreatePtrAdd(Earlier.getOperand(Start), B.getInt64(Begin)));
  Earlier.setOperand(
      Bytes, B.getInt64(std::max(End, First->getSExtValue()) - std::min<int64_t>(Begin, 0)));
  return true;
}

/// Merges the logs of a block with the last few before them, back to a call that may free a block.
static void mergeLogs(BasicBlock &Block, ScalarEvolution &SE, const DominatorTree &Dominators) {
  constexpr size_t MostCompared = 32;
  auto IsBarrier = [](const Instruction &I) {
    return isa<CallBase>(I) && I.mayHaveSideEffects() && !isLogOrCheck(I) && !isa<IntrinsicInst>(I);
  };
  SmallVector<Instruction *> Earlier;
  // A clamp stores again, under a branch, what has just been stored.
  BasicBlock *Above = Block.getSinglePredecessor();
  if (Above && Dominators.dominates(Above, &Block) && none_of(*Above, IsBarrier))
    Earlier = logsIn(*Above);
  for (Instruction &I : make_early_inc_range(Block)) {
    if (IsBarrier(I))
      Earlier.clear();
    if (!isLog(I))
      continue;
    if (any_of(ArrayRef(Earlier).take_back(MostCompared),
               [&](Instruction *Log) { return absorb(*Log, I, Log->getParent() == &Block, SE); }))
      I.eraseFromParent();
    else
      Earlier.push_back(&I);
  }
}

static void hoist(Instruction &Log, const LoopSummary &Summary) {
  ScalarEvolution &SE = Summary.SE;
  const SCEV *Size = SE.getSCEV(Log.getOperand(Bytes));
  std::optional<AffineAddress> Address = affineOf(Log.getOperand(Start), Summary.L, SE);
  bool Moved = false;
  if (!Address || !Summary.isKnownOnEntry(Address->Start) || !Summary.isKnownOnEntry(Size) ||
      !Summary.L.makeLoopInvariant(Log.getOperand(Counts), Moved))
    return;
  const SCEV *First = Address->Start, *Step = Address->Step;
  bool IsDownward = SE.isKnownNegative(Step);
  const SCEV *Stride = IsDownward ? SE.getNegativeSCEV(Step) : Step;
  if (!Step->isZero()) {
    if (!Summary.isCounted() || !SE.isKnownPredicate(ICmpInst::ICMP_ULE, Stride, Size))
      return;
    const SCEV *Reach =
        SE.getMulExpr(Stride, SE.getTruncateOrZeroExtend(Summary.Last, Step->getType()));
    First = IsDownward ? SE.getMinusSCEV(First, Reach) : First;
    Size = SE.getAddExpr(Size, Reach);
  }
  Log.setOperand(Start, Summary.expand(First));
  Log.setOperand(Bytes, Summary.expand(Size));
  Log.moveBefore(*Summary.entry()->getParent(), Summary.entry()->getIterator());
}

static bool runsEachStepToItsEnd(const Loop &L) {
  return L.isLoopSimplifyForm() && L.getExitingBlock() == L.getLoopLatch() &&
         all_of(L.blocks(), [](const BasicBlock *Block) {
           return all_of(*Block, [](const Instruction &I) {
             return isLogOrCheck(I) || isGuaranteedToTransferExecutionToSuccessor(&I);
           });
         });
}

void hoistLogs(Function &F, FunctionAnalysisManager &Analyses) {
  constexpr unsigned MostCopied = 200;
  if (none_of(F, [](BasicBlock &Block) { return any_of(Block, isLog); }))
    return;
  closeLoops(F, Analyses);
  LoopAnalyses A = loopAnalysesOf(F, Analyses);
  auto MergeIn = [&](BasicBlock *Block, const Loop *L) {
    // A second round joins two logs that a later one has come between.
    for (int Round = 0; Round < 2 && A.LI[Block] == L; Round++)
      mergeLogs(*Block, A.SE, A.DT);
  };
  SmallVector<Loop *> Loops(A.LI.getLoopsInPreorder());
  for (Loop *L : reverse(Loops)) {
    for (BasicBlock *Block : L->blocks())
      MergeIn(Block, L);
    if (!runsEachStepToItsEnd(*L))
      continue;
    LoopSummary Summary(*L, A.SE);
    for (BasicBlock *Block : L->blocks())
      if (A.LI[Block] == L && A.DT.dominates(Block, L->getLoopLatch()))
        for (Instruction *Log : logsIn(*Block))
          hoist(*Log, Summary);
  }
  for (BasicBlock &Block : F)
    MergeIn(&Block, nullptr);
  for (Loop *L : Loops) {
    SmallVector<Instruction *> Left;
    for (BasicBlock *Block : L->blocks())
      append_range(Left, logsIn(*Block));
    if (Left.empty() || !L->isInnermost() || !canCopy(*L, MostCopied) ||
        any_of(L->blocks(), [](BasicBlock *Block) { return any_of(*Block, isConvergent); }))
      continue;
    IRBuilder<> B(L->getLoopPreheader()->getTerminator());
    markAsRare(versionLoop(*L, B.CreateIsNull(Left.front()->getOperand(Logger)), A));
    for (Instruction *Log : Left)
      Log->eraseFromParent();
  }
  Analyses.invalidate(F, PreservedAnalyses::none());
}

} // namespace kinase
