// A function on its way to a derivative, with its analyses.
//
// The analyses run when they are first needed, and again only after the code has changed. A rewrite
// that may turn out to have no derivative makes a *revision*, and the code before it is kept to
// fall back on.
#ifndef KINASE_DIFFERENTIATE_PRIMAL_H
#define KINASE_DIFFERENTIATE_PRIMAL_H

#include "Analysis/ProgramFacts.h"
#include "Differentiate/Context.h"

namespace kinase {

class Primal {
public:
  /// `Normal` is in normal form, and so is each function that takes its place.
  Primal(llvm::Function &Normal, const Config &Q);
  ~Primal();

  const Config &config() const { return Q; }
  ModuleContext &context() const { return *Q.Context; }
  llvm::Function &function() const { return *Versions.back().F; }
  Analyzed &analyses();
  const ActivityAnalysis &activity() { return analyses().activity(); }
  /// Empty until they have been collected.
  ProgramFacts &facts() { return Facts; }

  /// Says that the code has changed, and is now `F`, which may be the same function. Null stands
  /// for no change.
  void replace(llvm::Function *F);

  /// `F` is a new function, and those that it was made from are unchanged.
  void revise(llvm::Function &F) { Versions.emplace_back(F); }
  /// Plans the loops, and makes the revision that the plans call for, if any. As that is only
  /// faster, its problems are not the user's.
  bool optimizeLoops();

  /// Goes back to the last version that has a derivative, and keeps only its facts.
  llvm::Error collectFacts();

  /// Completes the plans from the facts, just before they are emitted.
  void finishPlans();
  llvm::ArrayRef<LoopPlan> plans() const { return Plans; }

  /// Shows the result of a stage to whoever inspects the context.
  void show(Stage Done, llvm::Function &Result);

private:
  struct Version {
    explicit Version(llvm::Function &F) : F(&F) {}

    llvm::Function *F;
    bool FollowsPlans = false;
    OutlinedIterations Outlined;
    std::optional<CallTree> Tree;
    std::optional<Analyzed> Results;
  };

  void dropAnalyses();

  Config Q;
  std::list<Version> Versions;
  ProgramFacts Facts;
  LoopPlans Plans;
};

} // namespace kinase

#endif
