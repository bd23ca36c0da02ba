#include "Loops/Planner/Reversal.h"

#include "Loops/Summary.h"
#include "Rules/IROperations.h"
#include "Support/Blocks.h"
#include "Support/Marks.h"
#include "Support/Options.h"

#include "llvm/Analysis/PostDominators.h"

using namespace llvm;

namespace kinase {

/// Against reversing the iterations in any order. `Accesses` are those whose reverse touches
/// shadows.
static WhyNot againstUpward(const Loop &L, ArrayRef<Instruction *> Accesses,
                            const FunctionFacts &Facts, const BlockSet &Live,
                            FunctionAnalysisManager &Analyses) {
  constexpr size_t MostAccesses = 64;
  if (!L.isInnermost() || Accesses.size() > MostAccesses ||
      !all_of(Accesses, IsaPred<LoadInst, StoreInst>))
    return "it would not be vectorised";
  LoopSummary Summary(L, Analyses.getResult<ScalarEvolutionAnalysis>(*Facts.F));
  SmallVector<Loop::Edge> Exits;
  L.getExitEdges(Exits);
  // An iteration that is cut short has to be reversed first.
  if (!Summary.isCounted() || any_of(Exits, [&](Loop::Edge Exit) {
        return Exit.first != L.getLoopLatch() && Live.contains(Exit.second);
      }))
    return "its trip count is not known when it starts";
  if (!Summary.carriesOnlyReductions([&](const Value *V) { return Facts[V].Carried.hasFloat(); }))
    return "it carries an active value that is no reduction";
  for (const Stream &S : Summary.streamsOf(Accesses)) {
    auto InRegion = [&](Instruction *I) {
      return any_of(S.Accesses, [&](auto Own) { return Facts[Own.I].Region == Facts[I].Region; });
    };
    if (S.writes() && (!S.Start || S.linksIterations() ||
                       static_cast<size_t>(count_if(Accesses, InRegion)) > S.Accesses.size()))
      return "an iteration may write what another accesses";
  }
  return nullptr;
}

/// The only way by which the result of a loop that writes nothing is used, if that is an arm of a
/// select, or an operand of a minimum or maximum.
static Use *findGate(const Loop &L, const FunctionFacts &Facts, FunctionAnalysisManager &Analyses) {
  BasicBlock *Exit = L.getExitingBlock() ? L.getUniqueExitBlock() : nullptr;
  if (!Exit)
    return nullptr;
  auto Results =
      make_filter_range(Exit->phis(), [&](PHINode &Phi) { return Facts[&Phi].Carried.hasFloat(); });
  const LoopInfo &Loops = Analyses.getResult<LoopAnalysis>(*Facts.F);
  for (Instruction *V = hasSingleElement(Results) ? &*Results.begin() : nullptr; V;) {
    auto Uses = to_vector(make_filter_range(make_pointer_range(V->uses()), [&](Use *U) {
      return Facts.hasReverse(*cast<Instruction>(U->getUser())) ||
             isa<ReturnInst, InsertValueInst>(U->getUser());
    }));
    if (Uses.size() != 1)
      break;
    Use &Only = *Uses.front();
    V = cast<Instruction>(Only.getUser());
    BasicBlock *Block = V->getParent();
    if (Loops[Block] != L.getParentLoop() || (isa<PHINode>(V) && Loops.isLoopHeader(Block)) ||
        !V->getType()->isFloatingPointTy() || Facts[V].Callee ||
        !Analyses.getResult<PostDominatorTreeAnalysis>(*Facts.F).dominates(Block, Exit))
      break;
    if (choosesOperand(*V))
      return &Only;
  }
  return nullptr;
}

/// Whether a loop around the load's own, or the function's caller, may send it through the same row
/// again, and is not plainly there to update that row.
static bool mayRepeat(LoadInst &Load, const Loop &L, const FunctionFacts &Facts, bool IsRoot,
                      ScalarEvolution &SE) {
  auto Updates = [&](BasicBlock *Block) {
    return Facts[&Load].Region && any_of(*Block, [&](Instruction &I) {
             return isa<StoreInst>(I) && Facts[&I].Region == Facts[&Load].Region;
           });
  };
  const SCEV *Address = SE.getSCEV(Load.getPointerOperand());
  for (const Loop *Around = L.getParentLoop(); Around; Around = Around->getParentLoop())
    if (!SCEVExprContains(Address, [&](const SCEV *Part) { return recurrenceOf(Part, *Around); }))
      return none_of(Around->blocks(), Updates);
  return !IsRoot && L.isOutermost() && none_of(L.blocks(), Updates);
}

static void planSharing(const Loop &L, const FunctionFacts &Facts, bool IsRoot, Reversal &Own,
                        FunctionAnalysisManager &Analyses) {
  constexpr unsigned FewTrips = 16;
  ScalarEvolution &SE = Analyses.getResult<ScalarEvolutionAnalysis>(*Facts.F);
  const DominatorTree &Dominators = Analyses.getResult<DominatorTreeAnalysis>(*Facts.F);
  if (!options::CopyRows || !L.isInnermost() || SE.getSmallConstantMaxTripCount(&L) - 1 < FewTrips)
    return;
  for (BasicBlock *Block : L.blocks())
    for (Instruction &I : *Block)
      if (isa<LoadInst>(I) && Facts[&I].Overwritten && I.getType()->isFloatingPointTy() &&
          Dominators.dominates(Block, L.getLoopLatch()) &&
          mayRepeat(cast<LoadInst>(I), L, Facts, IsRoot, SE))
        Own.Repeating.push_back(&I);
}

void planReversals(FunctionFacts &Facts, bool IsRoot, LoopPlans &Plans,
                   FunctionAnalysisManager &Analyses) {
  constexpr unsigned MostBlocks = 64;
  BlockSet Live = findLiveBlocks(*Facts.F);
  const LoopInfo &Loops = Analyses.getResult<LoopAnalysis>(*Facts.F);
  for (BasicBlock &Block : *Facts.F)
    if (Live.contains(&Block) &&
        any_of(Block, [&](const Instruction &I) { return Facts.hasReverse(I); }))
      for (const Loop *L = Loops[&Block]; L && Facts.Reversals.try_emplace(L->getHeader()).second;)
        L = L->getParentLoop();

  for (const Loop *L : Loops.getLoopsInPreorder()) {
    // The loop that calls outlined iterations or a segment has the plan of the one that it stands
    // for.
    if (any_of(*L->getHeader(), [&](Instruction &I) {
          return Facts.reductionsOf(I) ||
                 (isa<CallBase>(I) && marks::Segment.isOn(cast<CallBase>(I)));
        }))
      continue;
    LoopPlan &Plan = Plans.emplace_back(*L);
    auto Found = Facts.Reversals.find(L->getHeader());
    if (Plan.rulesOut(Choice::Tape,
                      Found == Facts.Reversals.end() ? "it has nothing to reverse" : nullptr))
      continue;
    Plan.choose(Choice::Tape, "the reverse sweep goes through its iterations");
    Reversal &Own = Found->second;
    planSharing(*L, Facts, IsRoot, Own, Analyses);
    if (!Own.Repeating.empty())
      Plan.choose(
          Choice::Share,
          "a row that it tapes is compared with its last copy, and kept only if it differs");
    if (Plan.rulesOut(Choice::Upward, L->getNumBlocks() > MostBlocks ? "it is too long" : nullptr))
      continue;
    SmallVector<Instruction *> Accesses;
    for (BasicBlock *Block : L->blocks())
      for (Instruction &I : *Block)
        if (Facts.hasReverse(I) && (I.mayReadOrWriteMemory() || Facts[&I].Callee))
          Accesses.push_back(&I);
    Own.Upward = !Plan.rulesOut(Choice::Upward,
                                options::Gather ? againstUpward(*L, Accesses, Facts, Live, Analyses)
                                                : unlessOn(false));
    if (Own.Upward)
      Plan.choose(Choice::Upward, "its iterations commute, so they are reversed from the first on");
    if (options::Argmin && all_of(Accesses, IsaPred<LoadInst>))
      Own.Gate = findGate(*L, Facts, Analyses);
    if (Own.Gate)
      Plan.choose(Choice::Gate, "it is reversed only where its result is selected");
  }
}

} // namespace kinase
