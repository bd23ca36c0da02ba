#include "Loops/Planner/Apply.h"

#include "Core/Intrinsics.h"
#include "Loops/Batch.h"
#include "Loops/Coverage.h"
#include "Loops/Jam.h"
#include "Loops/Rows.h"
#include "Loops/Segments.h"
#include "Loops/Views.h"
#include "NormalForm/PrivateCopy.h"
#include "Support/Functions.h"

#include <map>

using namespace llvm;

namespace kinase {

/// Leaves only the derivative of what each iteration adds to a sum.
static void dropValue(PHINode &Sum, FunctionAnalysisManager &Analyses) {
  const Loop &L = *Analyses.getResult<LoopAnalysis>(*Sum.getFunction())[Sum.getParent()];
  auto *Next = dyn_cast<Instruction>(Sum.getIncomingValueForBlock(L.getLoopLatch()));
  if (Next && Next != &Sum && L.contains(Next))
    wrapUses(*Next, [&](IRBuilderBase &B) {
      return createGraft(B, ConstantFP::getZero(Next->getType()), Next);
    });
}

static constexpr WhyNot InTheWay = "another change to its nest is in the way";

/// Null if the iterations can't run in step any more.
static Function *createBatchOf(const LoopSummary &Summary, const LoopPlan &Plan,
                               ArrayRef<PHINode *> Reductions, ValueToValueMapTy &Map,
                               std::optional<Outliner> &Outline,
                               FunctionAnalysisManager &Analyses) {
  SmallVector<Scratch, 1> Scratches;
  for (const Scratch &Block : Plan.Scratches) {
    Scratches.push_back({cast<Instruction>(Map[Block.Allocation])});
    for (Value *Start : Block.Starts)
      Scratches.back().Starts.insert(Map[Start]);
  }
  Lanes Across(Summary, Scratches);
  if (Across.findObstacle())
    return nullptr;
  Values Bytes(map_range(Scratches, [&](const Scratch &Block) {
    return Summary.expand(bytesOf(*Block.Allocation, Summary.SE));
  }));
  Outline.emplace(Summary, Reductions, Bytes);
  return expectedToOptional(createBatch(Across, *Outline, Bytes, Plan.BatchSize, Analyses))
      .value_or(nullptr);
}

/// `Map` leads to the copy of the plan's function.
static void outlineLoop(LoopPlan &Plan, ValueToValueMapTy &Map, OutlinedIterations &Outlined,
                        FunctionAnalysisManager &Analyses) {
  auto *Header = cast<BasicBlock>(Map[Plan.Header]);
  Function &F = *Header->getParent();
  LoopSummary Summary(*Analyses.getResult<LoopAnalysis>(F)[Header],
                      Analyses.getResult<ScalarEvolutionAnalysis>(F));
  // A sum that passes through an outlined inner loop is a reduction all the same.
  SmallVector<PHINode *> Reductions(
      map_range(Plan.Reductions, [&](PHINode *Sum) { return cast<PHINode>(Map[Sum]); }));
  bool IsIndependent = Summary.isCounted() &&
                       Summary.Inductions.size() + Reductions.size() == range_size(Header->phis());
  std::optional<Outliner> Outline;
  Function *Batch = Plan.BatchSize && IsIndependent
                        ? createBatchOf(Summary, Plan, Reductions, Map, Outline, Analyses)
                        : nullptr;
  if (!Batch)
    Plan.withdraw(Choice::Batch, InTheWay);
  if (!IsIndependent)
    Plan.withdraw(Choice::Rerun, InTheWay);
  if (!Batch && Plan.When != Timing::Early && (Plan.When == Timing::Taped || !IsIndependent))
    return;

  if (!Outline)
    Outline.emplace(Summary, Reductions);
  ValueToValueMapTy Unused;
  Function &Iteration = Outline->createIteration(Unused);
  closeLoops(Iteration, Analyses);
  Outlined[&Iteration] = {static_cast<unsigned>(Reductions.size()), Plan.When};
  if (Batch) {
    Outlined[Batch] = Outlined.lookup(&Iteration);
    Outline->callInBatches(*Batch, Plan.BatchSize, Iteration);
  } else {
    Outline->callEach(Iteration, Plan.MostTaped);
  }
  closeLoops(F, Analyses);
}

/// A write that has moved to an outlined iteration leaves its rivals without a view.
static bool createViews(const LoopPlan &Plan, ValueToValueMapTy &Map,
                        FunctionAnalysisManager &Analyses) {
  SmallVector<ArrayRead> Arrays(Plan.Arrays.begin(), Plan.Arrays.end());
  bool IsWhole = true;
  auto Follow = [&](auto *&I) {
    IsWhole &= (I = cast_or_null<std::decay_t<decltype(*I)>>(Map.lookup(I))) != nullptr;
  };
  for (ArrayRead &Array : Arrays) {
    for_each(Array.Loads, Follow);
    for_each(Array.Rivals, Follow);
  }
  return IsWhole && readThroughViews(*cast<BasicBlock>(Map[Plan.Header]), Arrays, Analyses);
}

static bool jamLoop(const LoopPlan &Plan, ValueToValueMapTy &Map,
                    FunctionAnalysisManager &Analyses) {
  SmallVector<Instruction *> Unwritten(map_range(Plan.Unwritten, [&](Instruction *I) {
    return dyn_cast_or_null<Instruction>(Map.lookup(I));
  }));
  return unrollAndJam(*cast<BasicBlock>(Map[Plan.Header]), Unwritten, Analyses);
}

Function *applyPlans(LoopPlans &Plans, const CallTree &Tree, OutlinedIterations &Outlined,
                     FunctionAnalysisManager &Analyses) {
  Worklist<const Instance *> Changed;
  for (const LoopPlan &Plan : Plans)
    if (Plan.isOutlined() || Plan.IsCheckpointed || Plan.IsJammed || !Plan.Rows.empty() ||
        !Plan.Arrays.empty())
      Changed.insert(&Tree.instances()[Plan.InstanceId]);
  for (const Instance *In : Changed)
    for (Site Call : In->Callers)
      Changed.insert(Call.In);
  std::map<unsigned, ValueToValueMapTy> Maps;
  DenseMap<const Instance *, Function *> Copies;
  for (const Instance *In : Changed)
    Copies[In] = &duplicate(In->Code.F, Maps[In->Id]);
  for (const Instance *In : Changed)
    for (Site Call : In->Callers)
      cast<CallBase>(Maps[Call.In->Id][&Call.instruction()])->setCalledFunction(Copies[In]);

  for (LoopPlan &Plan : reverse(Plans))
    if (Plan.IsCheckpointed) {
      ValueToValueMapTy &Map = Maps[Plan.InstanceId];
      for (PHINode *Sum : Plan.UnreadSums)
        dropValue(*cast<PHINode>(Map[Sum]), Analyses);
      Plan.Segment =
          &outlineSegment(*cast<BasicBlock>(Map[Plan.Header]), Plan.MostTaped, Map, Analyses);
    }
  for (LoopPlan &Plan : Plans)
    for (auto [Load, Header] : Plan.Rows)
      if (ValueToValueMapTy &Map = Maps[Plan.InstanceId];
          !copyRow(*cast<LoadInst>(Map[Load]), *cast<BasicBlock>(Map[Header]), Analyses))
        Plan.withdraw(Choice::CopyRow, InTheWay);
  auto Jam = [&](bool InOutlined) {
    for (LoopPlan &Plan : Plans)
      if (Plan.IsJammed && Plan.IsInOutlined == InOutlined &&
          !jamLoop(Plan, Maps[Plan.InstanceId], Analyses))
        Plan.withdraw(Choice::Jam, InTheWay);
  };
  Jam(/*InOutlined=*/true);
  for (LoopPlan &Plan : reverse(Plans))
    if (Plan.isOutlined())
      outlineLoop(Plan, Maps[Plan.InstanceId], Outlined, Analyses);
  for (LoopPlan &Plan : Plans)
    if (!Plan.Arrays.empty() && !createViews(Plan, Maps[Plan.InstanceId], Analyses))
      Plan.withdraw(Choice::Save, InTheWay);
  Jam(/*InOutlined=*/false);
  return Copies.lookup(&Tree.root());
}

} // namespace kinase
