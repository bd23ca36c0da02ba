#include "Differentiate/Primal.h"

using namespace llvm;

namespace kinase {

Primal::Primal(Function &Normal, const Config &Q) : Q(Q) { revise(Normal, Purpose::Correctness); }

const ActivityAnalysis &Primal::activity() {
  Version &Last = Versions.back();
  if (!Last.Results)
    Last.Results.emplace(Last.Tree.emplace(*Last.F, Q, context().Registered));
  return Last.Results->activity();
}

void Primal::dropAnalyses() {
  for (Version &Each : Versions) {
    Each.Results.reset();
    Each.Tree.reset();
  }
}

void Primal::replace(Function &F) {
  // Earlier versions may share the callees that have changed.
  dropAnalyses();
  Versions.back().F = &F;
}

void Primal::revise(Function &F, Purpose Why) { Versions.emplace_back(F, Why); }

Error Primal::collectFacts() {
  std::vector<Problem> Problems;
  for (;; Versions.pop_back()) {
    const ActivityAnalysis &Activity = activity();
    Facts = Versions.back().Results->collectFacts(context().Analyses);
    context().Machine->inspect(Activity, Facts);
    bool IsForSpeed = Versions.back().Why == Purpose::Speed;
    if (Problems.empty() && !IsForSpeed)
      Problems = Facts.Problems;
    if (Versions.size() == 1 || (Facts.Problems.empty() && (Facts.SuitsTerms || !IsForSpeed)))
      break;
  }
  show(Stage::Analysis, function());
  dropAnalyses();
  return Facts.Problems.empty() ? Error::success() : refuse(std::move(Problems));
}

void Primal::show(Stage Done, Function &Result) {
  if (context().Inspect)
    context().Inspect(Done, Result, *this);
}

} // namespace kinase
