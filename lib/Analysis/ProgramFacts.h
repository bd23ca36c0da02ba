// Runs the analyses for a request, and boils them down to the facts that the emitters read.
#ifndef KINASE_ANALYSIS_PROGRAMFACTS_H
#define KINASE_ANALYSIS_PROGRAMFACTS_H

#include "Analysis/Opacity.h"
#include "Analysis/Schedule.h"

namespace kinase {

struct ProgramFacts {
  /// Instances with equal facts share them, and so share a derivative.
  std::deque<FunctionFacts> Facts;
  const FunctionFacts *Root = nullptr;
  /// The globals that need a shadow.
  llvm::SmallVector<llvm::GlobalVariable *> Globals;
  /// If there are any, the facts must not be used.
  std::vector<Problem> Problems;
  /// Nor must they unless each outlined iteration can be reversed when its plan says.
  bool FitsPlans = true;
  /// The segments that can't be checkpointed after all, with the reasons.
  llvm::DenseMap<const llvm::Function *, std::string> Unreplayable;
};

/// The analyses of one call tree that all others rest on.
class Analyzed {
public:
  Analyzed(const CallTree &Tree, llvm::FunctionAnalysisManager &Analyses);

  const ActivityAnalysis &activity() const { return *Activity; }
  /// These two run when they are first asked for.
  const Overwrites &overwrites();
  const Schedule &schedule();
  ProgramFacts collectFacts();

private:
  llvm::FunctionAnalysisManager &Analyses;
  SiteSet Puns;
  std::optional<TypeAnalysis> Types;
  std::optional<ActivityAnalysis> Activity;
  std::optional<Opacity> Opaque;
  std::optional<Overwrites> Memory;
  std::optional<Schedule> Order;
};

/// Whether the request gives nothing but derivatives, and takes no decision that the last bit of a
/// float would tip. Its sums may then round as they like.
bool isRoundingFree(const ActivityAnalysis &Activity, const Overwrites &Memory);

} // namespace kinase

#endif
