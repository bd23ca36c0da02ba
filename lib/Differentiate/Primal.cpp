#include "Differentiate/Primal.h"

#include "Core/Intrinsics.h"
#include "Loops/Planner/Apply.h"
#include "Loops/Planner/Planner.h"
#include "Loops/Planner/Reversal.h"

using namespace llvm;

namespace kinase {

Primal::Primal(Function &Normal, const Config &Q)
    : Q(Q), Plans(context().Normal->plansBelow(Normal)) {
  revise(Normal);
}

Primal::~Primal() {
  if (any_of(Plans, [](const LoopPlan &Plan) { return !Plan.Arrays.empty(); }))
    lowerViews(context().M);
}

Analyzed &Primal::analyses() {
  Version &Last = Versions.back();
  if (!Last.Results)
    Last.Results.emplace(Last.Tree.emplace(*Last.F, Q, context().Registered, Last.Outlined),
                         context().Analyses);
  return *Last.Results;
}

void Primal::dropAnalyses() {
  for (Version &Each : Versions) {
    Each.Results.reset();
    Each.Tree.reset();
  }
}

void Primal::replace(Function *F) {
  if (!F)
    return;
  // Earlier versions may share the callees that have changed.
  dropAnalyses();
  Versions.back().F = F;
}

bool Primal::optimizeLoops() {
  LoopPlans Own = planLoops(analyses(), context().Analyses);
  OutlinedIterations Outlined;
  Function *Cheaper = applyPlans(Own, *Versions.back().Tree, Outlined, context().Analyses);
  append_range(Plans, Own);
  if (!Cheaper)
    return false;
  revise(*Cheaper);
  Versions.back().FollowsPlans = true;
  Versions.back().Outlined = std::move(Outlined);
  return true;
}

Error Primal::collectFacts() {
  std::vector<Problem> Problems;
  for (;; Versions.pop_back()) {
    Facts = analyses().collectFacts();
    context().Machine->inspect(activity(), Facts);
    if (Problems.empty() && !Versions.back().FollowsPlans)
      Problems = Facts.Problems;
    if (Versions.size() == 1 || (Facts.Problems.empty() && Facts.FitsPlans))
      break;
    for (LoopPlan &Plan : Plans)
      for (Choice What : {Choice::Early, Choice::Rerun, Choice::Batch, Choice::CopyRow,
                          Choice::Save, Choice::Jam, Choice::Checkpoint})
        Plan.withdraw(What, "the analyses of the changed code did not bear it out");
  }
  show(Stage::Analysis, function());
  dropAnalyses();
  return Facts.Problems.empty() ? Error::success() : refuse(std::move(Problems));
}

void Primal::finishPlans() {
  for (LoopPlan &Plan : Plans)
    if (auto Found = Facts.Unreplayable.find(Plan.Segment); Found != Facts.Unreplayable.end())
      Plan.withdraw(Choice::Checkpoint, Found->second.c_str());
  for (FunctionFacts &Each : Facts.Facts)
    if (Q.M == Mode::Reverse && Each.HasFloats && !Each.Rule)
      planReversals(Each, &Each == Facts.Root, Plans, context().Analyses);
  remarkOnPlans(Plans, function());
  show(Stage::Plan, function());
}

void Primal::show(Stage Done, Function &Result) {
  if (context().Inspect)
    context().Inspect(Done, Result, *this);
}

} // namespace kinase
