#include "Loops/Hoisting.h"

#include "Loops/Extents.h"
#include "Support/Blocks.h"

#include "llvm/IR/Dominators.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;

namespace kinase {

namespace {
struct GuardedLoad {
  LoadInst *Load;
  /// The end of the nest's preheader.
  Instruction *Entry;
  SmallVector<Guard> Guards;
};
} // namespace

/// Addresses and guards that do not change are moved to the preheader on the way.
static void findGuardedLoads(const Loop &Nest, MapVector<LoadInst *, GuardedLoad> &Found,
                             FunctionAnalysisManager &Analyses) {
  constexpr size_t MostPairs = 4000;
  if (Nest.isInnermost() || !runsToItsEnd(Nest))
    return;
  SmallVector<LoadInst *> Loads;
  SmallVector<Instruction *> Writes;
  for (BasicBlock *Block : Nest.blocks())
    for (Instruction &I : *Block)
      if (I.mayWriteToMemory())
        Writes.push_back(&I);
      else if (auto *Load = dyn_cast<LoadInst>(&I);
               Load && Load->isSimple() && I.getType()->isIntOrPtrTy() && !Found.contains(Load))
        Loads.push_back(Load);
  if (Loads.size() * Writes.size() > MostPairs)
    return;

  AAResults &Aliases = Analyses.getResult<AAManager>(*Nest.getHeader()->getParent());
  auto Hoist = [&](Value *V) {
    bool Changed = false;
    return Nest.makeLoopInvariant(V, Changed);
  };
  for (LoadInst *Load : Loads) {
    auto Changes = [&](Instruction *Write) {
      return isModSet(Aliases.getModRefInfo(Write, MemoryLocation::get(Load)));
    };
    if (!Hoist(Load->getPointerOperand()) || any_of(Writes, Changes))
      continue;
    std::optional<SmallVector<Guard>> Guards = guardsOf(*Load->getParent(), Nest, Analyses);
    if (Guards && all_of(make_first_range(*Guards), Hoist))
      Found[Load] = {Load, Nest.getLoopPreheader()->getTerminator(), *Guards};
  }
}

static void hoist(const GuardedLoad &Each) {
  LoadInst &Load = *Each.Load;
  IRBuilder<> B(Each.Entry);
  if (Each.Guards.empty())
    return Load.moveBefore(*B.GetInsertBlock(), B.GetInsertPoint());
  Value *Runs = nullptr;
  for (auto [Condition, Outcome] : Each.Guards) {
    Value *Holds = Outcome ? Condition : B.CreateNot(Condition);
    Runs = Runs ? B.CreateLogicalAnd(Runs, Holds) : Holds;
  }
  BasicBlock *Fork = B.GetInsertBlock();
  Instruction *Then = SplitBlockAndInsertIfThen(Runs, Each.Entry, /*Unreachable=*/false);
  Load.moveBefore(*Then->getParent(), Then->getIterator());
  PHINode *Result = PHINode::Create(Load.getType(), 2, "", Each.Entry->getParent()->begin());
  Load.replaceAllUsesWith(Result);
  Result->addIncoming(&Load, Then->getParent());
  // Not poison: both sweeps may compute a test on entry from it, and have to agree.
  Result->addIncoming(Constant::getNullValue(Load.getType()), Fork);
}

bool hoistGuardedLoads(Function &F, FunctionAnalysisManager &Analyses) {
  // One load may be the guard or the address of the next.
  constexpr unsigned MostRounds = 6;
  if (all_of(Analyses.getResult<LoopAnalysis>(F), [](const Loop *L) { return L->isInnermost(); }))
    return false;
  closeLoops(F, Analyses);
  unsigned Round = 0;
  for (; Round < MostRounds; Round++) {
    MapVector<LoadInst *, GuardedLoad> Found;
    for (const Loop *Nest : Analyses.getResult<LoopAnalysis>(F).getLoopsInPreorder())
      findGuardedLoads(*Nest, Found, Analyses);
    for_each(make_second_range(Found), hoist);
    Analyses.invalidate(F, PreservedAnalyses::none());
    if (Found.empty())
      break;
  }
  return Round > 0;
}

} // namespace kinase
