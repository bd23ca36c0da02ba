#include "Loops/Planner/Vectors.h"

#include "Loops/Rows.h"
#include "Rules/IROperations.h"

#include "llvm/Analysis/TargetTransformInfo.h"

using namespace llvm;

namespace kinase {

static const Loop &loopOf(Instruction &I, FunctionAnalysisManager &Analyses) {
  return *Analyses.getResult<LoopAnalysis>(*I.getFunction())[I.getParent()];
}

/// The last of the loops, from `Outer` outwards, that all have a row for the load that `Suits`.
static const Loop *findOutermost(LoadInst &Load, const Loop *Outer,
                                 function_ref<bool(const Loop &, const Row &)> Suits,
                                 FunctionAnalysisManager &Analyses) {
  const Loop *Around = nullptr;
  for (; Outer; Outer = Outer->getParentLoop()) {
    std::optional<Row> Found = findRow(Load, *Outer, Analyses);
    if (!Found || !Suits(*Outer, *Found))
      break;
    Around = Outer;
  }
  return Around;
}

static const Loop *findLoopToPackAround(Instruction &I, const Lanes &Batch,
                                        FunctionAnalysisManager &Analyses) {
  const Loop &L = Batch.Summary.L;
  if (!isa<LoadInst>(I) || !Batch.varies(&I) || Batch.usesPrivate(I) || &loopOf(I, Analyses) == &L)
    return nullptr;
  auto IsInside = [&](const Loop &Outer, const Row &R) { return &Outer != &L && !R.Count; };
  return findOutermost(cast<LoadInst>(I), loopOf(I, Analyses).getParentLoop(), IsInside, Analyses);
}

static void chooseCopy(LoadInst &Load, const Loop &Around, const Twine &Why, LoopPlan &Plan) {
  Plan.Rows.push_back({&Load, Around.getHeader()});
  Plan.choose(Choice::CopyRow, Why + ", so it is copied before the loop " + LoopPlan(Around).Name,
              &Load);
}

void planPacking(LoadInst &Load, const Lanes &Batch, LoopPlan &Plan,
                 FunctionAnalysisManager &Analyses) {
  if (const Loop *Around = findLoopToPackAround(Load, Batch, Analyses))
    chooseCopy(Load, *Around, "each lane reads a row of its own", Plan);
}

bool planCopy(LoadInst &Load, bool IsSaved, const Lanes *Batch, ChangeTest MayChange,
              LoopPlan &Plan, FunctionAnalysisManager &Analyses) {
  ScalarEvolution &SE = Analyses.getResult<ScalarEvolutionAnalysis>(*Load.getFunction());
  auto IsDense = [&](const SCEV *Step) {
    return Step == SE.getSizeOfExpr(Step->getType(), Load.getType());
  };
  auto TryAround = [&](const Loop *Outer, StringRef Why, function_ref<bool(const Row &)> Suits) {
    const Loop *Around = findOutermost(
        Load, Outer, [&](const Loop &L, const Row &R) { return Suits(R) && !MayChange(L, Load); },
        Analyses);
    // A copy inside a batch is each lane's own, and so would vary.
    if (!Around ||
        (Batch && !Batch->varies(&Load) && Batch->Summary.L.contains(Around->getParentLoop())))
      return false;
    chooseCopy(Load, *Around, Why, Plan);
    return true;
  };
  const Loop &Parent = *loopOf(Load, Analyses).getParentLoop();
  // A copy for the sake of vectors takes this many passes over it to pay.
  constexpr unsigned FewPasses = 8;
  unsigned Passes = SE.getSmallConstantMaxTripCount(&Parent);
  return (IsSaved && TryAround(&Parent, "a row would be taped at each read",
                               [](const Row &R) { return !R.Count; })) ||
         ((!Passes || Passes >= FewPasses) &&
          TryAround(&Parent, "a row is read with a stride",
                    [&](const Row &R) { return !R.Count && !IsDense(R.Step); })) ||
         (!Batch &&
          TryAround(Parent.getParentLoop(), "a matrix is read by columns", [&](const Row &R) {
            return R.Count && !isa<SCEVConstant>(R.Step) && IsDense(R.Distance);
          }));
}

/// Whether vector arithmetic outweighs the accesses that go lane by lane.
static bool pays(const Lanes &Across, FunctionAnalysisManager &Analyses) {
  constexpr unsigned BitsPerLevel = 4, DeepestCounted = 8, CostOfGather = 3;
  const Loop &L = Across.Summary.L;
  auto WeightIn = [&](const Loop &Inner) {
    unsigned Depth = std::min(Inner.getLoopDepth() - L.getLoopDepth(), DeepestCounted);
    return uint64_t(1) << BitsPerLevel * Depth;
  };
  uint64_t Arithmetic = 0, Gathers = 0;
  for (BasicBlock *Block : L.blocks())
    for (Instruction &I : *Block) {
      const Value *Pointer = getLoadStorePointerOperand(&I);
      if (Across.varies(&I) && findScalarRule(I)) {
        Arithmetic += WeightIn(loopOf(I, Analyses));
      } else if (Pointer && Across.varies(Pointer) && !Across.isConsecutive(I)) {
        const Loop *Packed = findLoopToPackAround(I, Across, Analyses);
        Gathers += WeightIn(Packed ? *Packed : loopOf(I, Analyses));
      }
    }
  return Arithmetic > CostOfGather * Gathers;
}

/// Whether each iteration adds to the sum once, so that a batch can keep the order of the
/// additions.
static bool addsOnce(const Reduction &Sum, const Loop &L, FunctionAnalysisManager &Analyses) {
  auto Steps = drop_begin(Sum);
  return count_if(Steps, [](Instruction *I) { return findScalarRule(*I); }) == 1 &&
         all_of(Steps, [&](Instruction *I) { return &loopOf(*I, Analyses) == &L; });
}

void planBatches(const Lanes &Across, bool MayReorder, LoopPlan &Plan,
                 FunctionAnalysisManager &Analyses) {
  // Several registers to a value hide the latency of serial loops.
  constexpr uint64_t Registers = 4, MostLanes = 32;
  const LoopSummary &Summary = Across.Summary;
  uint64_t Bits = Analyses.getResult<TargetIRAnalysis>(*Plan.Header->getParent())
                      .getRegisterBitWidth(TargetTransformInfo::RGK_FixedWidthVector)
                      .getKnownMinValue();
  auto KeepsOrder = [&](const Reduction &Sum) { return addsOnce(Sum, Summary.L, Analyses); };
  WhyNot Why = Bits < 128 ? "the machine has no vectors" : Across.findObstacle();
  if (!Why && !MayReorder && !all_of(make_second_range(Summary.Reductions), KeepsOrder))
    Why = "it would change the rounding of a sum that the program sees";
  if (!Why && !pays(Across, Analyses))
    Why = "gathering its loads would cost more than vectors gain";
  if (Plan.rulesOut(Choice::Batch, Why))
    return;
  Plan.BatchSize = std::min(
      MostLanes, Registers * Bits / Plan.Reductions.front()->getType()->getScalarSizeInBits());
  Plan.choose(Choice::Batch, "the iterations of this reduction run " + Twine(Plan.BatchSize) +
                                 " at a time, in vector lanes");
}

} // namespace kinase
