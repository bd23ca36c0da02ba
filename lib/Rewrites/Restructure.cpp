#include "Rewrites/Restructure.h"

#include "Analysis/Summations.h"
#include "NormalForm/PrivateCopy.h"
#include "NormalForm/Rows.h"
#include "Rewrites/Batches.h"
#include "Support/Diagnostics.h"
#include "Support/Functions.h"

#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;

namespace kinase {

static Summation translate(Summation S, ValueToValueMapTy &Map) {
  S.Header = cast<BasicBlock>(Map[S.Header]);
  for (PHINode *&Sum : S.Sums)
    Sum = cast<PHINode>(Map[Sum]);
  for (Scratch &Block : S.Scratches) {
    Block.Allocation = cast<Instruction>(Map[Block.Allocation]);
    for (auto *Pointers : {&Block.Starts, &Block.Others})
      for (Value *Pointer : Pointers->takeVector())
        Pointers->insert(Map[Pointer]);
  }
  return S;
}

static void announce(const Loop &L, const Summation &S, unsigned BatchSize) {
  if (!wantsRemarks(S.Header->getContext()))
    return;
  const Instruction &At = *L.getLoopLatch()->getTerminator();
  if (S.When == Timing::Early)
    remark(At, "Early",
           "each term of this sum is reversed as soon as it has run, so the tape does "
           "not grow with their number");
  else if (S.MostTaped)
    remark(At, "Rerun",
           "over " + std::to_string(S.MostTaped) +
               " terms of this sum are run again instead, so the tape grows no further");
  else if (S.When == Timing::Rerun)
    remark(At, "Rerun",
           "each term of this sum is run again and reversed at once, so the tape does "
           "not grow with their number");
  if (BatchSize)
    remark(At, "Batch",
           "the terms of this sum run " + std::to_string(BatchSize) +
               " at a time, in vector lanes");
}

/// Leaves the loop alone if its terms were only to run in batches, and can't.
static bool outline(const Summation &S, bool OnlyInBatches, FunctionAnalysisManager &Analyses) {
  Function &F = *S.Header->getParent();
  const Loop &L = *Analyses.getResult<LoopAnalysis>(F).getLoopFor(S.Header);
  ScalarEvolution &SE = Analyses.getResult<ScalarEvolutionAnalysis>(F);
  if (S.When == Timing::Rerun && !carriesOnlySums(L, S.Sums, SE))
    return false;
  Values Sizes;
  bool SideBySide =
      S.SideBySide && carriesOnlySums(L, S.Sums, SE) && measureScratch(S, L, SE, Sizes);
  if (OnlyInBatches && !SideBySide)
    return false;
  Term T = extractTerm(L, S.Sums, Sizes, SE);
  closeLoops(*T.F, Analyses);
  Batch Several = SideBySide ? createBatch(T, S, Sizes, Analyses) : Batch();
  if (OnlyInBatches && !Several.F)
    return false;

  announce(L, S, Several.Size);
  callTerms(L, T, Several, S);
  Analyses.invalidate(F, PreservedAnalyses::none());
  EliminateUnreachableBlocks(F, nullptr, /*KeepOneInputPHIs=*/true);
  closeLoops(F, Analyses);
  return true;
}

static void apply(const Restructuring &Plan, ValueToValueMapTy &Map,
                  FunctionAnalysisManager &Analyses) {
  for (RowCopy Row : Plan.Rows)
    copyRow(*cast<LoadInst>(Map[Row.Load]), *cast<BasicBlock>(Map[Row.Header]), Analyses);
  // Batches go to the outermost loops that allow them, and take their inner loops with them.
  for (const Summation &S : Plan.Summations)
    if (Map.lookup(S.Header))
      outline(translate(S, Map), /*OnlyInBatches=*/true, Analyses);
  for (Summation S : reverse(Plan.Summations)) {
    S.SideBySide = false;
    S.Scratches.clear();
    if (S.When != Timing::Taped && Map.lookup(S.Header))
      outline(translate(S, Map), /*OnlyInBatches=*/false, Analyses);
  }
}

Function *restructure(const ActivityAnalysis &Activity, FunctionAnalysisManager &Analyses) {
  std::map<unsigned, Restructuring> Plans = planRestructuring(Activity, Analyses);
  const CallTree &Tree = Activity.types().tree();
  SetVector<const Instance *> Changed;
  for (const auto &Entry : Plans)
    Changed.insert(&Tree.instances()[Entry.first]);
  for (size_t Next = 0; Next < Changed.size(); Next++)
    for (Site Call : Changed[Next]->Callers)
      Changed.insert(Call.In);

  std::map<unsigned, ValueToValueMapTy> Maps;
  DenseMap<const Instance *, Function *> Copies;
  for (const Instance *In : Changed)
    Copies[In] = &duplicate(In->Code.F, Maps[In->Id]);
  for (const Instance *In : Changed)
    for (Site Call : In->Callers)
      cast<CallBase>(Maps[Call.In->Id][&Call.instruction()])->setCalledFunction(Copies[In]);
  for (const auto &[Id, Plan] : Plans)
    apply(Plan, Maps[Id], Analyses);
  return Copies.lookup(&Tree.root());
}

} // namespace kinase
