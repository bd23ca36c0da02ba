#include "NormalForm/Winners.h"

#include "Core/Intrinsics.h"
#include "NormalForm/ControlFlow.h"
#include "NormalForm/Terms.h"
#include "Rules/IROperations.h"
#include "Rules/IRRules.h"
#include "Support/Functions.h"

#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Cloning.h"
#include "llvm/Transforms/Utils/ScalarEvolutionExpander.h"

using namespace llvm;

namespace kinase {

namespace {

class Search {
public:
  Search(const Loop &L, ScalarEvolution &SE) : L(L), SE(SE) {}

  /// Says whether it changed the loop.
  bool run();

private:
  bool isRepeatable();
  Use *candidateOf(PHINode &Best) const;
  Value *trackWinner(Use &Candidate);
  Value *repeatIteration(IRBuilderBase &B, Value *Iteration, Value *Wanted);

  const Loop &L;
  ScalarEvolution &SE;
  /// The header phis that advance by fixed steps.
  MapVector<PHINode *, const SCEV *> Steps;
  /// The other header phis, and all that depends on them.
  SmallSetVector<Instruction *, 8> Carried;
};

} // namespace

/// Whether any one iteration can be run again after the loop, but for what it carries.
bool Search::isRepeatable() {
  constexpr size_t MostInstructions = 400;
  size_t Size = 0;
  for (BasicBlock *Block : L.blocks())
    for (Instruction &I : *Block)
      if (++Size > MostInstructions || I.mayWriteToMemory() || I.mayThrow() ||
          isa<InvokeInst, AllocaInst>(I) ||
          (isa<CallBase>(I) &&
           (cast<CallBase>(I).isConvergent() || cast<CallBase>(I).isInlineAsm())))
        return false;

  for (PHINode &Phi : L.getHeader()->phis()) {
    const SCEVAddRecExpr *Recurrence = inductionOf(Phi, SE);
    if (Recurrence && SCEVExpander(SE, "").isSafeToExpand(Recurrence->getOperand(1)))
      Steps[&Phi] = Recurrence->getOperand(1);
    else
      Carried.insert(&Phi);
  }
  for (size_t Next = 0; Next < Carried.size(); Next++)
    for (User *U : Carried[Next]->users())
      if (L.contains(cast<Instruction>(U)) && U != L.getLoopLatch()->getTerminator())
        Carried.insert(cast<Instruction>(U));
  return none_of(Carried, [](Instruction *I) { return I->isTerminator(); });
}

/// The other operand of a choice that may keep the phi's value.
Use *Search::candidateOf(PHINode &Best) const {
  auto *Choice = dyn_cast<Instruction>(Best.getIncomingValueForBlock(L.getLoopLatch()));
  if (!Best.getType()->isFloatingPointTy() || !Choice || !L.contains(Choice) ||
      !choosesOperand(*Choice) ||
      any_of(L.getSubLoops(), [&](Loop *Inner) { return Inner->contains(Choice); }))
    return nullptr;
  unsigned First = isa<SelectInst>(Choice);
  Use &Other = Choice->getOperandUse(First + (Choice->getOperand(First) == &Best));
  auto *Candidate = dyn_cast<Instruction>(Other);
  bool Keeps = Choice->getOperand(First) == &Best || Choice->getOperand(First + 1) == &Best;
  return Keeps && Candidate && L.contains(Candidate) && !Carried.contains(Candidate) ? &Other
                                                                                     : nullptr;
}

/// The number of the last iteration so far in which the candidate was chosen, or -1.
Value *Search::trackWinner(Use &Candidate) {
  auto &Choice = *cast<Instruction>(Candidate.getUser());
  IRBuilder<> B(L.getHeader(), L.getHeader()->begin());
  PHINode *Counter = B.CreatePHI(B.getInt64Ty(), 2), *Winner = B.CreatePHI(B.getInt64Ty(), 2);
  setInsertPointAfter(B, Choice);
  Value *Next = nullptr;
  if (auto *Select = dyn_cast<SelectInst>(&Choice))
    Next = Candidate.getOperandNo() == 1 ? B.CreateSelect(Select->getCondition(), Counter, Winner)
                                         : B.CreateSelect(Select->getCondition(), Winner, Counter);
  else
    Next =
        B.CreateSelect(emitPartial(B, *findScalarRule(Choice), Choice, Candidate.getOperandNo()).V,
                       Counter, Winner);
  Counter->addIncoming(B.getInt64(0), L.getLoopPreheader());
  Counter->addIncoming(B.CreateNSWAdd(Counter, B.getInt64(1)), L.getLoopLatch());
  Winner->addIncoming(B.getInt64(-1), L.getLoopPreheader());
  Winner->addIncoming(Next, L.getLoopLatch());
  return Next;
}

/// Runs an iteration again where the builder stands, and moves the builder past it.
Value *Search::repeatIteration(IRBuilderBase &B, Value *Iteration, Value *Wanted) {
  Instruction *At = &*B.GetInsertPoint();
  SCEVExpander Expander(SE, "winner");
  SmallVector<std::pair<PHINode *, Value *>> Indices;
  for (auto [Phi, Stride] : Steps) {
    Value *Step = Expander.expandCodeFor(Stride, nullptr, L.getLoopPreheader()->getTerminator());
    Value *Distance = B.CreateMul(B.CreateZExtOrTrunc(Iteration, Step->getType()), Step);
    Value *Start = Phi->getIncomingValueForBlock(L.getLoopPreheader());
    Indices.emplace_back(Phi, Phi->getType()->isPointerTy() ? B.CreatePtrAdd(Start, Distance)
                                                            : B.CreateAdd(Start, Distance));
  }

  BasicBlock *Before = At->getParent(), *After = SplitBlock(Before, At);
  ValueToValueMapTy Map;
  SmallVector<BasicBlock *> Copies;
  for (BasicBlock *Block : L.blocks()) {
    Map[Block] = Copies.emplace_back(CloneBasicBlock(Block, Map, ".winner"));
    Copies.back()->insertInto(Before->getParent(), After);
  }
  remapInstructionsInBlocks(Copies, Map);
  auto *Header = cast<BasicBlock>(Map[L.getHeader()]);
  Before->getTerminator()->setSuccessor(0, Header);
  ReplaceInstWithInst(cast<BasicBlock>(Map[L.getLoopLatch()])->getTerminator(),
                      BranchInst::Create(After));
  SmallVector<Instruction *> Unwanted(make_pointer_range(Header->phis()));
  for (Instruction *I : Carried)
    if (!is_contained(Unwanted, Map[I]))
      Unwanted.push_back(cast<Instruction>(Map[I]));
  for (auto [Phi, Index] : Indices)
    Map[Phi]->replaceAllUsesWith(Index);
  for (Instruction *I : Unwanted) {
    I->replaceAllUsesWith(PoisonValue::get(I->getType()));
    I->eraseFromParent();
  }
  B.SetInsertPoint(At);
  return Map[Wanted];
}

bool Search::run() {
  if (!L.isLoopSimplifyForm() || L.getExitingBlock() != L.getLoopLatch() ||
      !isa<BranchInst>(L.getLoopLatch()->getTerminator()))
    return false;
  BasicBlock *Exit = exitOf(L);
  for (PHINode &Best : L.getHeader()->phis()) {
    Value *Last = Best.getIncomingValueForBlock(L.getLoopLatch());
    auto Result = find_if(Exit->phis(), [&](PHINode &Phi) {
      return Phi.getIncomingValue(0) == Last &&
             none_of(Phi.users(), [](User *U) { return isGraft(*U); });
    });
    if (Result == Exit->phis().end() || !candidateOf(Best))
      continue;
    Use *Candidate = isRepeatable() ? candidateOf(Best) : nullptr;
    if (!Candidate)
      return false;

    SmallVector<Use *> Uses(make_pointer_range(Result->uses()));
    IRBuilder<> B(Exit, Exit->begin());
    PHINode *Winner = B.CreatePHI(B.getInt64Ty(), 1);
    Winner->addIncoming(PoisonValue::get(B.getInt64Ty()), L.getLoopLatch());
    B.SetInsertPoint(Exit, Exit->getFirstInsertionPt());
    B.SetCurrentDebugLocation(cast<Instruction>(Last)->getDebugLoc());
    Value *None = B.CreateIsNeg(Winner);
    Value *Again = repeatIteration(B, B.CreateSelect(None, B.getInt64(0), Winner), *Candidate);
    Winner->setIncomingValue(0, trackWinner(*Candidate));
    Value *First = Best.getIncomingValueForBlock(L.getLoopPreheader());
    Value *Grafted = createGraft(B, &*Result, B.CreateSelect(None, First, Again));
    for (Use *U : Uses)
      U->set(Grafted);
    return true;
  }
  return false;
}

static bool mayKeepBest(const Function &F) {
  return any_of(F, [](const BasicBlock &Block) {
    return any_of(Block.phis(), [](const PHINode &Phi) {
      return Phi.getType()->isFloatingPointTy() && any_of(Phi.users(), [&](const User *U) {
               return choosesOperand(*cast<Instruction>(U)) && is_contained(Phi.operands(), U);
             });
    });
  });
}

void recomputeWinners(Function &F, FunctionAnalysisManager &Analyses) {
  constexpr unsigned MostSearches = 16;
  for (unsigned Done = 0; Done < MostSearches && mayKeepBest(F); Done++) {
    closeLoops(F, Analyses);
    ScalarEvolution &SE = Analyses.getResult<ScalarEvolutionAnalysis>(F);
    auto Loops = Analyses.getResult<LoopAnalysis>(F).getLoopsInPreorder();
    if (none_of(reverse(Loops), [&](Loop *L) { return Search(*L, SE).run(); }))
      break;
  }
  Analyses.invalidate(F, PreservedAnalyses::none());
}

} // namespace kinase
