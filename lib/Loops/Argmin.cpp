#include "Loops/Argmin.h"

#include "Core/Intrinsics.h"
#include "Loops/Outliner.h"
#include "Rules/IROperations.h"
#include "Rules/IRRules.h"
#include "Support/Calls.h"
#include "Support/Functions.h"

using namespace llvm;

namespace kinase {

/// The other operand of a choice that may keep the value of a header phi for the next iteration.
static Use *findCandidate(PHINode &Best, const Loop &L) {
  auto *Choice = dyn_cast<Instruction>(nextValue(Best, L));
  if (!Best.getType()->isFloatingPointTy() || !Choice || !L.contains(Choice) ||
      !choosesOperand(*Choice) ||
      any_of(L.getSubLoops(), [&](Loop *Inner) { return Inner->contains(Choice); }))
    return nullptr;
  unsigned First = isa<SelectInst>(Choice);
  Use &Other = Choice->getOperandUse(First + (Choice->getOperand(First) == &Best));
  bool Keeps = Choice->getOperand(First) == &Best || Choice->getOperand(First + 1) == &Best;
  return Keeps && !L.isLoopInvariant(Other) ? &Other : nullptr;
}

/// The header phis that are no inductions, and all in the loop that depends on them.
static Worklist<Instruction *> findCarried(const LoopSummary &Summary) {
  Worklist<Instruction *> Carried(Summary.Recurrences.begin(), Summary.Recurrences.end());
  for (PHINode *Sum : make_first_range(Summary.Reductions))
    Carried.insert(Sum);
  for (Instruction *I : Carried)
    for (User *U : I->users())
      if (Summary.L.contains(cast<Instruction>(U)) &&
          U != Summary.L.getLoopLatch()->getTerminator())
        Carried.insert(cast<Instruction>(U));
  return Carried;
}

/// Against computing the candidate of any one iteration again after the loop.
static WhyNot againstArgmin(const LoopSummary &Summary, const Use &Candidate,
                            const Worklist<Instruction *> &Carried) {
  constexpr size_t MostInstructions = 400;
  size_t Size = 0;
  for (BasicBlock *Block : Summary.L.blocks())
    for (Instruction &I : *Block) {
      if (++Size > MostInstructions)
        return "it is too long to copy";
      if (I.mayWriteToMemory() || I.mayThrow() || isa<InvokeInst, AllocaInst>(I) ||
          isConvergent(I) || (isa<CallBase>(I) && cast<CallBase>(I).isInlineAsm()))
        return "it has side effects";
    }
  if (Carried.contains(cast<Instruction>(Candidate)) ||
      any_of(Carried, [](Instruction *I) { return I->isTerminator(); }))
    return "a candidate depends on the iterations before it";
  return nullptr;
}

/// The number of the last iteration so far in which the candidate was chosen, or -1.
static Value *trackArgmin(const Loop &L, Use &Candidate) {
  auto &Choice = *cast<Instruction>(Candidate.getUser());
  IRBuilder<> B(L.getHeader(), L.getHeader()->begin());
  PHINode *SoFar = B.CreatePHI(B.getInt64Ty(), 2, "argmin");
  PHINode *Counter = createCounter(L, B.getInt64Ty(), "", /*NoSignedWrap=*/true);
  setInsertPointAfter(B, Choice);
  Value *Next = nullptr;
  if (auto *Select = dyn_cast<SelectInst>(&Choice))
    Next = Candidate.getOperandNo() == 1 ? B.CreateSelect(Select->getCondition(), Counter, SoFar)
                                         : B.CreateSelect(Select->getCondition(), SoFar, Counter);
  else
    Next =
        B.CreateSelect(emitPartial(B, *findScalarRule(Choice), Choice, Candidate.getOperandNo()).V,
                       Counter, SoFar);
  SoFar->addIncoming(B.getInt64(-1), L.getLoopPreheader());
  SoFar->addIncoming(Next, L.getLoopLatch());
  return Next;
}

static void graftArgmin(const LoopSummary &Summary, PHINode &Best, Use &Candidate, PHINode &Result,
                        ArrayRef<Instruction *> Carried) {
  SmallVector<Use *> Uses(make_pointer_range(Result.uses()));
  IRBuilder<> B(Summary.Exit, Summary.Exit->begin());
  PHINode *Argmin = B.CreatePHI(B.getInt64Ty(), 1);
  Argmin->addIncoming(PoisonValue::get(B.getInt64Ty()), Summary.L.getLoopLatch());
  B.SetInsertPoint(Summary.Exit, Summary.Exit->getFirstInsertionPt());
  B.SetCurrentDebugLocation(cast<Instruction>(Candidate.getUser())->getDebugLoc());
  Value *None = B.CreateIsNeg(Argmin);
  Value *Again = recomputeInIteration(B, Summary, B.CreateSelect(None, B.getInt64(0), Argmin),
                                      Candidate, Carried);
  Argmin->setIncomingValue(0, trackArgmin(Summary.L, Candidate));
  Value *Grafted = createGraft(B, &Result, B.CreateSelect(None, Summary.firstOf(&Best), Again));
  for (Use *U : Uses)
    U->set(Grafted);
}

/// Says whether it changed the loop.
static bool recomputeArgmin(const Loop &L, ScalarEvolution &SE, LoopPlans &Plans) {
  if (!L.isLoopSimplifyForm())
    return false;
  for (PHINode &Best : L.getHeader()->phis()) {
    Use *Candidate = findCandidate(Best, L);
    if (!Candidate)
      continue;
    LoopSummary Summary(L, SE);
    if (!Summary.LeavesOnlyAtLatch)
      return !Plans.emplace_back(L).rulesOut(Choice::Argmin, "it can be left before its end");
    auto Result = find_if(Summary.Exit->phis(), [&](PHINode &Phi) {
      return Phi.getIncomingValue(0) == Candidate->getUser() &&
             none_of(Phi.users(), [](User *U) { return isGraft(*U); });
    });
    if (Result == Summary.Exit->phis().end())
      continue;
    Worklist<Instruction *> Carried = findCarried(Summary);
    if (Plans.emplace_back(L).rulesOut(Choice::Argmin, againstArgmin(Summary, *Candidate, Carried)))
      return false;
    Plans.back().choose(Choice::Argmin,
                        "only the iteration that wins this search is differentiated");
    graftArgmin(Summary, Best, *Candidate, *Result, Carried.getArrayRef());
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

void recomputeArgmins(Function &F, FunctionAnalysisManager &Analyses, LoopPlans &Plans) {
  constexpr unsigned MostSearches = 16;
  for (unsigned Done = 0; Done < MostSearches && mayKeepBest(F); Done++) {
    closeLoops(F, Analyses);
    ScalarEvolution &SE = Analyses.getResult<ScalarEvolutionAnalysis>(F);
    auto Loops = Analyses.getResult<LoopAnalysis>(F).getLoopsInPreorder();
    if (none_of(reverse(Loops), [&](Loop *L) { return recomputeArgmin(*L, SE, Plans); }))
      break;
  }
  Analyses.invalidate(F, PreservedAnalyses::none());
}

} // namespace kinase
