#include "Reverse/LoopPlan.h"

#include "Analysis/Reductions.h"
#include "NormalForm/ControlFlow.h"
#include "Reverse/AdjointRules.h"
#include "Support/Options.h"

#include "llvm/Analysis/PostDominators.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"

using namespace llvm;

namespace kinase {

namespace {
class Planner {
public:
  Planner(const FunctionFacts &Facts, FunctionAnalysisManager &Analyses, const Loop &L);
  bool commutes(const BlockSet &Live) const;
  Use *findGate() const;

private:
  bool isActive(const Value *V) const { return Facts[V].Carried.hasFloat(); }
  bool carriesOnlySums() const;
  bool keepsToItself(StoreInst &Store) const;

  const FunctionFacts &Facts;
  FunctionAnalysisManager &Analyses;
  const Loop &L;
  /// The instructions whose reverse touches shadows.
  SmallVector<Instruction *> Reads, Writes;
  SmallVector<PHINode *, 2> Results;
};
} // namespace

Planner::Planner(const FunctionFacts &Facts, FunctionAnalysisManager &Analyses, const Loop &L)
    : Facts(Facts), Analyses(Analyses), L(L) {
  for (BasicBlock *Block : L.blocks())
    for (Instruction &I : *Block)
      if (AdjointRules::hasReverse(Facts, I) && (I.mayReadOrWriteMemory() || Facts[&I].Callee))
        (isa<LoadInst>(I) ? Reads : Writes).push_back(&I);
  SmallVector<BasicBlock *> Exits;
  L.getUniqueExitBlocks(Exits);
  for (BasicBlock *Exit : Exits)
    for (PHINode &Phi : Exit->phis())
      if (isActive(&Phi))
        Results.push_back(&Phi);
}

bool Planner::carriesOnlySums() const {
  SmallPtrSet<Value *, 4> Totals;
  for (PHINode &Phi : L.getHeader()->phis())
    if (isActive(&Phi)) {
      if (findReduction(Phi, L).empty())
        return false;
      Totals.insert(Phi.getIncomingValueForBlock(L.getLoopLatch()));
    }
  return all_of(Results, [&](PHINode *Phi) {
    return Phi->getNumIncomingValues() == 1 && Phi->getIncomingBlock(0) == L.getLoopLatch() &&
           Totals.contains(Phi->getIncomingValue(0));
  });
}

/// Whether no other iteration accesses what the store writes.
bool Planner::keepsToItself(StoreInst &Store) const {
  ScalarEvolution &SE = Analyses.getResult<ScalarEvolutionAnalysis>(*Facts.F);
  const auto *Address = dyn_cast<SCEVAddRecExpr>(SE.getSCEV(Store.getPointerOperand()));
  const auto *Step = Address && Address->getLoop() == &L
                         ? dyn_cast<SCEVConstant>(Address->getOperand(1))
                         : nullptr;
  if (!Step)
    return false;
  return all_of(concat<Instruction *const>(Reads, Writes), [&](Instruction *Other) {
    if (!isa<LoadInst, StoreInst>(Other))
      return false;
    if (Facts[Other].Region != Facts[&Store].Region)
      return true;
    const auto *Gap = dyn_cast<SCEVConstant>(
        SE.getMinusSCEV(SE.getSCEV(getLoadStorePointerOperand(Other)), Address));
    if (!Gap)
      return false;
    const DataLayout &DL = Store.getDataLayout();
    int64_t Begin = Gap->getAPInt().getSExtValue();
    int64_t End = Begin + static_cast<int64_t>(DL.getTypeStoreSize(getLoadStoreType(Other)));
    auto OwnEnd = static_cast<int64_t>(DL.getTypeStoreSize(getLoadStoreType(&Store)));
    return Step->getAPInt().abs().sge(std::max(End, OwnEnd) - std::min<int64_t>(Begin, 0));
  });
}

bool Planner::commutes(const BlockSet &Live) const {
  constexpr size_t MostAccesses = 64;
  SmallVector<Loop::Edge> Exits;
  L.getExitEdges(Exits);
  // An iteration that is cut short has to be reversed first.
  bool RunsWhole = all_of(Exits, [&](Loop::Edge Exit) {
    return Exit.first == L.getLoopLatch() || !Live.contains(Exit.second);
  });
  return RunsWhole && L.isInnermost() && Reads.size() + Writes.size() <= MostAccesses &&
         carriesOnlySums() && all_of(Writes, [&](Instruction *I) {
           return isa<StoreInst>(I) && keepsToItself(*cast<StoreInst>(I));
         });
}

Use *Planner::findGate() const {
  if (!Writes.empty() || Results.size() != 1 || !L.getUniqueExitBlock() || !L.getExitingBlock())
    return nullptr;
  const LoopInfo &Loops = Analyses.getResult<LoopAnalysis>(*Facts.F);
  const auto &PostDominators = Analyses.getResult<PostDominatorTreeAnalysis>(*Facts.F);
  for (Instruction *V = Results.front();;) {
    SmallVector<Use *, 2> Uses;
    for (Use &U : V->uses())
      if (AdjointRules::hasReverse(Facts, *cast<Instruction>(U.getUser())) ||
          isa<ReturnInst, InsertValueInst>(U.getUser()))
        Uses.push_back(&U);
    if (Uses.size() != 1)
      return nullptr;
    V = cast<Instruction>(Uses.front()->getUser());
    BasicBlock *Block = V->getParent();
    if (Loops.getLoopFor(Block) != L.getParentLoop() ||
        (isa<PHINode>(V) && Loops.isLoopHeader(Block)) ||
        !PostDominators.dominates(Block, L.getUniqueExitBlock()) ||
        !V->getType()->isFloatingPointTy() || Facts[V].Callee)
      return nullptr;
    if (choosesOperand(*V))
      return Uses.front();
  }
}

LoopPlans planLoops(const FunctionFacts &Facts, FunctionAnalysisManager &Analyses) {
  LoopPlans Plans;
  BlockSet Live = findLiveBlocks(*Facts.F);
  for (Loop *L : Analyses.getResult<LoopAnalysis>(*Facts.F).getLoopsInPreorder()) {
    constexpr unsigned MostBlocks = 64;
    if (L->getNumBlocks() > MostBlocks)
      continue;
    Planner P(Facts, Analyses, *L);
    Plans[L->getHeader()] = {options::Upward && P.commutes(Live),
                             options::SkipLosers ? P.findGate() : nullptr};
  }
  return Plans;
}

} // namespace kinase
