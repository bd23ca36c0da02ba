#include "Loops/Planner/Arrays.h"

#include "Loops/Versioner.h"
#include "Loops/Views.h"

using namespace llvm;

namespace kinase {

namespace {
/// Loads that go through one array in step.
struct Candidate {
  Extent Covered;
  Site First;
  ArrayRead Array;
};
} // namespace

static bool isReadAgain(const Candidate &C, const Loop &Nest, FunctionAnalysisManager &Analyses) {
  constexpr unsigned Many = 3;
  Function &F = *Nest.getHeader()->getParent();
  ScalarEvolution &SE = Analyses.getResult<ScalarEvolutionAnalysis>(F);
  // A step that two loops share is that of a convolution.
  SmallPtrSet<const SCEV *, 4> Steps;
  for (LoadInst *Load : C.Array.Loads) {
    Steps.clear();
    for (const Loop *L = Analyses.getResult<LoopAnalysis>(F)[Load->getParent()]; Nest.contains(L);
         L = L->getParentLoop()) {
      const SCEV *Step = C.Covered.Offset.Steps.lookup(L);
      if (!Step || !Steps.insert(Step).second || Steps.contains(SE.getNegativeSCEV(Step)))
        return true;
    }
  }
  return C.Array.Loads.size() >= Many && C.Covered.Offset.Steps.size() > 1;
}

/// The place that a pointer has been loaded from, perhaps under a guard, or null.
static const SCEV *placeOf(Value *Pointer, ScalarEvolution &SE) {
  auto *Guarded = dyn_cast<PHINode>(Pointer);
  if (Guarded && Guarded->getNumIncomingValues() == 2 &&
      isa<ConstantPointerNull>(Guarded->getIncomingValue(1)))
    Pointer = Guarded->getIncomingValue(0);
  return isa<LoadInst>(Pointer) ? SE.getSCEV(cast<LoadInst>(Pointer)->getPointerOperand())
                                : nullptr;
}

/// Without a constant that is added or is a factor.
static const SCEV *variablePartOf(const SCEV *S) {
  while (isa<SCEVAddExpr, SCEVMulExpr>(S) && S->operands().size() == 2 &&
         isa<SCEVConstant>(S->operands().front()))
    S = S->operands().back();
  return S;
}

/// A guess. A product of two variables is taken for the size of a whole array.
static bool isFewSteps(const SCEV *Distance, const SCEV *Step) {
  Distance = variablePartOf(Distance), Step = variablePartOf(Step);
  SmallVector<const SCEV *> Terms(map_range(Distance->operands(), variablePartOf));
  return Distance == Step || (isa<SCEVAddExpr>(Distance) && !isa<SCEVConstant>(Step) &&
                              is_contained(Terms, Step) && none_of(Terms, IsaPred<SCEVMulExpr>));
}

/// A guess at whether the nest updates the array in place: the write is to the same block, and
/// starts at most a few elements or rows from the read, or comes back to one place in each
/// iteration.
static bool isInPlace(const Extent &Read, const Extent &Write, const Loop &Nest,
                      ScalarEvolution &SE) {
  const SCEV *Distance = SE.getMinusSCEV(Write.Offset.Start, Read.Offset.Start);
  const SCEV *Bases = SE.getMinusSCEV(SE.getSCEV(Write.Base), SE.getSCEV(Read.Base));
  if (!isa<SCEVCouldNotCompute>(Bases))
    Distance = SE.getAddExpr(Distance, Bases);
  else if (!placeOf(Read.Base, SE) || placeOf(Read.Base, SE) != placeOf(Write.Base, SE))
    return false;
  if (!Write.Offset.Steps.contains(&Nest) && !Read.Offset.Steps.contains(&Nest))
    return true;
  if (const auto *Bytes = dyn_cast<SCEVConstant>(Distance)) {
    const auto *Length = dyn_cast<SCEVConstant>(SE.getMinusSCEV(Read.End, Read.First));
    return !Length || Bytes->getAPInt().abs().ult(Length->getAPInt());
  }
  return any_of(make_second_range(Read.Offset.Steps),
                [&](const SCEV *Step) { return isFewSteps(Distance, Step); });
}

static WhyNot findRivals(Candidate &C, const Loop &Nest, const Footprint &Touched,
                         FunctionAnalysisManager &Analyses) {
  constexpr size_t MostRivals = 32;
  ScalarEvolution &SE = Analyses.getResult<ScalarEvolutionAnalysis>(C.First.In->Code.F);
  for (Site Write : Touched.changesOf(C.First)) {
    std::optional<Extent> Covered;
    if (Write.In == C.First.In && C.Array.Rivals.size() < MostRivals)
      Covered = extentOf(Write.instruction(), Nest, Analyses);
    if (!Covered)
      return "it may write to an array that it reads, at places that are not known on entry";
    if (isInPlace(C.Covered, *Covered, Nest, SE))
      return "it writes to an array that it reads";
    C.Array.Rivals.push_back(&Write.instruction());
  }
  return nullptr;
}

/// Whether one version of the nest can have both this load and those that have `Guards`.
static bool joinGuards(const LoadInst &Load, const Loop &Nest, SmallDenseMap<Value *, bool> &Guards,
                       FunctionAnalysisManager &Analyses) {
  return all_of(fixedGuardsOf(Load, Nest, Analyses).value_or(SmallVector<Guard>()),
                [&](Guard G) { return Guards.insert(G).first->second == G.second; });
}

void planArrays(const Loop &L, const Footprint &Touched, const Overwrites &Memory,
                SmallVectorImpl<Site> &Wanted, LoopPlan &Plan, FunctionAnalysisManager &Analyses) {
  constexpr unsigned LongestCopied = 800;
  if (Plan.rulesOut(Choice::Save, !runsToItsEnd(L)             ? "it can be left before its end"
                                  : !canCopy(L, LongestCopied) ? "it is too long for two versions"
                                                               : nullptr))
    return;
  SmallVector<Candidate, 2> Candidates;
  SmallDenseMap<Value *, bool> Guards;
  for (Site S : Wanted) {
    auto &Load = cast<LoadInst>(S.instruction());
    std::optional<Extent> Covered = exactExtentOf(Load, L, Analyses);
    if (Plan.rulesOut(Choice::Save, Covered && joinGuards(Load, L, Guards, Analyses)
                                        ? nullptr
                                        : "what it reads of an array is not known on entry"))
      continue;
    auto *Same = find_if(Candidates, [&](const Candidate &C) {
      return C.Covered.Base == Covered->Base && C.Covered.Offset.movesLike(Covered->Offset) &&
             C.First.instruction().getType() == Load.getType();
    });
    Candidate &C =
        Same == Candidates.end() ? Candidates.emplace_back(Candidate{*Covered, S, {}}) : *Same;
    C.Array.Loads.push_back(&Load);
    C.Array.IsSaved |=
        !L.isOutermost() || S.In->Repeated.Last != 0 || Memory.isOverwrittenAfterNest(S);
  }

  for (Candidate &C : Candidates) {
    if (Plan.rulesOut(Choice::Save, C.Array.IsSaved && !isReadAgain(C, L, Analyses)
                                        ? "an array's copy would be no smaller than its tape"
                                        : findRivals(C, L, Touched, Analyses)))
      continue;
    Plan.choose(Choice::Save,
                C.Array.IsSaved ? "an array is saved once before this loop, and not at each read"
                                : "an array is not taped, where a test shows that this loop does "
                                  "not overwrite it",
                C.Array.Loads.front());
    erase_if(Wanted, [&](Site S) { return is_contained(C.Array.Loads, &S.instruction()); });
    Plan.Arrays.push_back(std::move(C.Array));
  }
}

} // namespace kinase
