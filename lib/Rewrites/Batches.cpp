#include "Rewrites/Batches.h"

#include "NormalForm/Coverage.h"
#include "NormalForm/PrivateCopy.h"
#include "NormalForm/Rows.h"
#include "Rewrites/Widening.h"
#include "Rules/IROperations.h"

#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Transforms/Utils/ScalarEvolutionExpander.h"

using namespace llvm;

namespace kinase {

/// Whether the loop has come by another pointer into the block since it was planned, as it does
/// when the start of a row is computed ahead of it.
static bool hasOtherPointers(const Loop &L, const Scratch &Block, ScalarEvolution &SE) {
  auto BaseOf = [&](Value *Pointer) { return SE.getPointerBase(SE.getSCEV(Pointer)); };
  for (BasicBlock *Part : L.blocks())
    for (Instruction &I : *Part)
      for (Value *V : I.operands())
        if (V->getType()->isPointerTy() && L.isLoopInvariant(V) && !Block.Starts.contains(V) &&
            any_of(Block.Starts, [&](Value *Start) { return BaseOf(Start) == BaseOf(V); }))
          return true;
  return false;
}

bool measureScratch(const Summation &S, const Loop &L, ScalarEvolution &SE, Values &Sizes) {
  Instruction *Entry = L.getLoopPreheader()->getTerminator();
  SCEVExpander Expander(SE, "scratch");
  for (const Scratch &Block : S.Scratches) {
    const SCEV *Bytes = bytesOf(*Block.Allocation, SE);
    if (!Block.Others.empty() || Block.Starts.empty() || !Expander.isSafeToExpandAt(Bytes, Entry) ||
        any_of(Block.Starts, [](Value *Start) { return !Start->getType()->isPointerTy(); }) ||
        hasOtherPointers(L, Block, SE))
      return false;
    Sizes.push_back(Expander.expandCodeFor(Bytes, nullptr, Entry));
  }
  return true;
}

/// The paths that throw still free the caller's block, and leave the term's own to the arena.
static void giveOwnScratch(Function &F, const Term &T, const Summation &S,
                           ArrayRef<Value *> Sizes) {
  BlockSet Live = findLiveBlocks(F);
  IRBuilder<> First(&F.getEntryBlock().front()), Last(findReturn(F));
  for (auto [Block, Size] : zip(S.Scratches, Sizes)) {
    Value *Own = createTemporary(First, T.inside(F, Size), /*Frozen=*/false);
    releaseTemporary(Last, Own);
    for (Value *Start : Block.Starts)
      if (T.Inputs.contains(Start))
        T.inside(F, Start)->replaceUsesWithIf(Own, [&](Use &U) {
          return Live.contains(cast<Instruction>(U.getUser())->getParent());
        });
  }
}

/// Gathers each term's own rows once, where an outer loop would gather them again and again.
static void packRows(Function &F, const Variation &Lanes, FunctionAnalysisManager &Analyses) {
  const LoopInfo &Loops = Analyses.getResult<LoopAnalysis>(F);
  SmallVector<std::pair<LoadInst *, BasicBlock *>> Rows;
  for (Instruction &I : instructions(F)) {
    auto *Load = dyn_cast<LoadInst>(&I);
    const Loop *Inner = Loops[I.getParent()], *Around = nullptr;
    if (!Load || !Inner || !Lanes.varies(Load) || Lanes.isPrivate(Load->getPointerOperand()))
      continue;
    for (const Loop *Outer = Inner->getParentLoop();
         Outer && canCopyRow(*Load, *Inner, *Outer, Analyses.getResult<ScalarEvolutionAnalysis>(F),
                             Analyses.getResult<DominatorTreeAnalysis>(F));
         Outer = Outer->getParentLoop())
      Around = Outer;
    if (Around)
      Rows.emplace_back(Load, Around->getHeader());
  }
  for (auto [Load, Header] : Rows)
    copyRow(*Load, *Header, Analyses);
}

/// Whether vector arithmetic outweighs the accesses that go lane by lane.
static bool pays(Function &F, const Variation &Lanes, const LoadSet &Consecutive,
                 const LoopInfo &Loops) {
  constexpr unsigned BitsPerLevel = 4, DeepestCounted = 8, CostOfGather = 3;
  uint64_t Arithmetic = 0, Gathers = 0;
  for (Instruction &I : instructions(F)) {
    uint64_t Weight =
        uint64_t(1) << BitsPerLevel * std::min(Loops.getLoopDepth(I.getParent()), DeepestCounted);
    const Value *Pointer = getLoadStorePointerOperand(&I);
    if (Lanes.varies(&I) && findScalarRule(I))
      Arithmetic += Weight;
    else if (Pointer && Lanes.varies(Pointer) && !Consecutive.contains(&I))
      Gathers += Weight;
  }
  return Arithmetic > CostOfGather * Gathers;
}

/// Whether each term adds to the sum once, so that a batch can keep the order of the additions.
static bool addsOnce(Argument &Sum, const LoopInfo &Loops) {
  SmallSetVector<Value *, 8> Chain;
  Chain.insert(&Sum);
  for (size_t Next = 0; Next < Chain.size(); Next++)
    if (Chain[Next]->getType() == Sum.getType())
      Chain.insert(Chain[Next]->user_begin(), Chain[Next]->user_end());
  auto Steps = drop_begin(Chain);
  return count_if(Steps, [](Value *V) { return findScalarRule(*cast<Instruction>(V)); }) == 1 &&
         none_of(Steps, [&](Value *V) { return Loops[cast<Instruction>(V)->getParent()]; });
}

Batch createBatch(const Term &T, const Summation &S, ArrayRef<Value *> Sizes,
                  FunctionAnalysisManager &Analyses) {
  // Several registers to a value hide the latency of serial loops.
  constexpr unsigned Registers = 4, MostInstructions = 1000, MostLanes = 32;
  uint64_t Bits = Analyses.getResult<TargetIRAnalysis>(*T.F)
                      .getRegisterBitWidth(TargetTransformInfo::RGK_FixedWidthVector)
                      .getKnownMinValue();
  unsigned Size = std::min<unsigned>(
      MostLanes, Registers * Bits / T.F->getArg(0)->getType()->getScalarSizeInBits());
  if (Bits < 128 || T.F->getInstructionCount() > MostInstructions)
    return {};
  if (!S.Reorderable && !all_of(seq(T.SumCount), [&](unsigned Index) {
        return addsOnce(*T.F->getArg(Index), Analyses.getResult<LoopAnalysis>(*T.F));
      }))
    return {};

  ValueToValueMapTy Map;
  Function &F = duplicate(*T.F, Map);
  giveOwnScratch(F, T, S, Sizes);
  if (Variation Lanes(F, T.Steps.size()); Lanes.canRunInStep())
    packRows(F, Lanes, Analyses);
  Variation Lanes(F, T.Steps.size());
  Values Steps(map_range(T.Steps, [&](Value *Step) { return Step ? T.inside(F, Step) : nullptr; }));
  if (!Lanes.canRunInStep() ||
      !pays(F, Lanes,
            Lanes.findConsecutiveLoads(Steps, Analyses.getResult<ScalarEvolutionAnalysis>(F)),
            Analyses.getResult<LoopAnalysis>(F)))
    return {};
  widenTerm(F, Steps, Size, Analyses);
  return {&F, Size};
}

} // namespace kinase
