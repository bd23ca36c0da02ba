#include "Shortcuts/Searches.h"

#include "NormalForm/ControlFlow.h"
#include "NormalForm/PrivateCopy.h"
#include "Shortcuts/Conditions.h"
#include "Support/Calls.h"
#include "Support/Leaves.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"

using namespace llvm;

namespace kinase::shortcuts {

namespace {
/// A branch on one equality.
struct Fork {
  BasicBlock *From, *IfEqual, *IfDifferent;
  Value *Test;
  bool IsTrueIfEqual;

  /// The two in the order of a select's operands, or a branch's.
  template <class T> std::pair<T *, T *> order(T *WhereEqual, T *WhereDifferent) const {
    return IsTrueIfEqual ? std::pair(WhereEqual, WhereDifferent)
                         : std::pair(WhereDifferent, WhereEqual);
  }
};
} // namespace

static std::optional<Fork> forkAt(BasicBlock *Block) {
  auto *Branch = Block ? dyn_cast<BranchInst>(Block->getTerminator()) : nullptr;
  auto *Test = Branch ? dyn_cast<FCmpInst>(Branch->getOperand(0)) : nullptr;
  std::optional<Equality> E = Test ? matchEquality(*Test) : std::nullopt;
  if (!E)
    return std::nullopt;
  bool IsTrueIfEqual = E->Generic->isNullValue();
  return Fork{Block, Branch->getSuccessor(!IsTrueIfEqual), Branch->getSuccessor(IsTrueIfEqual),
              Test, IsTrueIfEqual};
}

/// The fork that leads straight to an input of a phi where its floats differ.
static std::optional<Fork> forkBefore(const PHINode &Phi, const Use &Input) {
  BasicBlock *Way = Phi.getIncomingBlock(Input);
  bool IsOnWay = Way->getSingleSuccessor();
  std::optional<Fork> Found = forkAt(IsOnWay ? Way->getSinglePredecessor() : Way);
  return Found && Found->IfDifferent == (IsOnWay ? Way : Phi.getParent()) ? Found : std::nullopt;
}

/// A flag that is set only where a test has found equality becomes a select on that test.
static bool exposeFlag(PHINode &Phi, const DominatorTree &Dominators) {
  Values Flags(Phi.incoming_values());
  bool Changed = false;
  for (auto [Generic, Input] : zip(Flags, Phi.incoming_values())) {
    std::optional<Fork> Test = isa<ConstantInt>(Generic) ? forkBefore(Phi, Input) : std::nullopt;
    for (auto [Special, Other] : zip(Flags, Phi.incoming_values()))
      if (Test && isa<ConstantInt>(Special) && Special != Generic &&
          Dominators.dominates(BasicBlockEdge(Test->From, Test->IfEqual), Other)) {
        BasicBlock *Way = Phi.getIncomingBlock(Other);
        auto [IfTrue, IfFalse] = Test->order(Other.get(), Generic);
        Phi.setIncomingValueForBlock(
            Way, IRBuilder<>(Way->getTerminator()).CreateSelect(Test->Test, IfTrue, IfFalse));
        Changed = true;
      }
  }
  return Changed;
}

/// A loop that ends at the first difference or else runs out gets one exit, and a branch on its
/// last comparison after that.
static bool mergeExits(const Loop &L, const DominatorTree &Dominators) {
  auto Writes = [](const BasicBlock *Block) {
    return any_of(*Block, [](const Instruction &I) { return I.mayWriteToMemory(); });
  };
  auto IsPlain = [](const Loop::Edge &Exit) {
    return Exit.second->getSinglePredecessor() && Exit.second->phis().empty() &&
           isa<BranchInst>(Exit.first->getTerminator());
  };
  SmallVector<Loop::Edge> Exits;
  L.getExitEdges(Exits);
  if (Exits.size() != 2 || !all_of(Exits, IsPlain) || any_of(L.blocks(), Writes))
    return false;
  if (!Dominators.dominates(Exits[0].first, Exits[1].first))
    std::swap(Exits[0], Exits[1]);
  std::optional<Fork> Test = forkAt(Exits[0].first);
  if (!Test || Test->IfDifferent != Exits[0].second ||
      !Dominators.dominates(Test->From, Exits[1].first))
    return false;
  IRBuilder<> B(BasicBlock::Create(Test->From->getContext(), "searched", Test->From->getParent()));
  for (auto [From, To] : Exits)
    From->getTerminator()->replaceSuccessorWith(To, B.GetInsertBlock());
  auto [IfTrue, IfFalse] = Test->order(Exits[1].second, Exits[0].second);
  B.CreateCondBr(Test->Test, IfTrue, IfFalse);
  return true;
}

static void exposeIn(Function &F, FunctionAnalysisManager &Analyses) {
  auto Dominators = [&]() -> DominatorTree & {
    return Analyses.getResult<DominatorTreeAnalysis>(F);
  };
  bool Changed = false;
  for (BasicBlock &Block : F)
    for (PHINode &Phi : Block.phis())
      Changed |= exposeFlag(Phi, Dominators());
  do {
    if (Changed)
      closeLoops(F, Analyses);
    Changed = any_of(Analyses.getResult<LoopAnalysis>(F).getLoopsInPreorder(),
                     [&](const Loop *L) { return mergeExits(*L, Dominators()); });
  } while (Changed);
}

void exposeSearches(Function &Root, FunctionAnalysisManager &Analyses) {
  auto HasBody = [](CallBase &Call) { return isPrivateCopy(*Call.getCalledFunction()); };
  for (Function *F : calleesFrom(Root, HasBody))
    if (any_of(make_pointer_range(*F), forkAt))
      exposeIn(*F, Analyses);
}

} // namespace kinase::shortcuts
