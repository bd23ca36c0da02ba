// Says why a loop's trip count is not known on entry. Exits from which the function cannot return,
// such as failed bounds checks, do not count against a loop.

#include "Broadcast/Surgery.h"

#include "llvm/Analysis/OptimizationRemarkEmitter.h"

using namespace llvm;

namespace kinase {

static StringRef explainTest(BasicBlock &Exiting, const Loop &L, ScalarEvolution &SE) {
  std::optional<Outcome> Exit = exitOutcome(Exiting, L);
  if (!Exit)
    return "it is left by something other than a two-way branch";
  Slice Inputs = sliceOf(Exit->Condition, L);
  if (any_of(Inputs, IsaPred<LoadInst>))
    return "its exit test reads memory that may differ from one iteration to the next";
  if (any_of(Inputs, IsaPred<FCmpInst>))
    return "its exit test compares floating-point values";
  if (any_of(Inputs, [](Instruction *I) { return isa<CallBase>(I) && !isIndexArithmetic(*I); }))
    return "its exit test depends on the result of a call";
  if (any_of(Inputs, [&](Instruction *I) { return isa<PHINode>(I) && !recurrenceOf(I, L, SE); }))
    return "its exit test depends on a value that does not move by a fixed step";
  return "no closed form is known for the first iteration that passes its exit test";
}

/// Empty if the loop is countable.
static StringRef whyUncountable(const Loop &L, ScalarEvolution &SE) {
  if (SE.hasLoopInvariantBackedgeTakenCount(&L))
    return "";
  SmallVector<Loop::Edge, 4> Exits;
  L.getExitEdges(Exits);
  erase_if(Exits, [](Loop::Edge Exit) { return isDeadEnd(Exit.second); });
  if (Exits.empty())
    return "it has no exit from which the function returns";
  for (auto [Exiting, Exit] : Exits)
    if (isa<SCEVCouldNotCompute>(SE.getExitCount(&L, Exiting)))
      return isInFallback(L) ? "it is the copy that runs when the entry condition of its countable "
                               "version fails"
                             : explainTest(*Exiting, L, SE);
  return "";
}

bool reportUncountableLoops(Function &F, FunctionAnalysisManager &FAM) {
  if (!OptimizationRemarkEmitter::allowExtraAnalysis(F, "kinase"))
    return false;
  for (Loop *L : FAM.getResult<LoopAnalysis>(F).getLoopsInPreorder())
    if (StringRef Reason = whyUncountable(*L, FAM.getResult<ScalarEvolutionAnalysis>(F));
        !Reason.empty())
      FAM.getResult<OptimizationRemarkEmitterAnalysis>(F).emit(
          OptimizationRemarkMissed("kinase", "UncountableLoop", L->getStartLoc(), L->getHeader())
          << "the trip count of this loop is not known on entry: " << ore::NV("Reason", Reason));
  return false;
}

} // namespace kinase
