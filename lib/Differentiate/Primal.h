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

  const Config &config() const { return Q; }
  ModuleContext &context() const { return *Q.Context; }
  llvm::Function &function() const { return *Versions.back().F; }
  const ActivityAnalysis &activity();
  /// Empty until they have been collected.
  ProgramFacts &facts() { return Facts; }

  /// Says that the code has changed, and is now `F`, which may be the same function.
  void replace(llvm::Function &F);

  /// What a revision is for. The problems of one that is only faster are not the user's.
  enum class Purpose : uint8_t { Correctness, Speed };
  /// `F` is a new function, and those that it was made from are unchanged.
  void revise(llvm::Function &F, Purpose Why);

  /// Goes back to the last version that has a derivative, and keeps only its facts.
  llvm::Error collectFacts();

  /// Shows the result of a stage to whoever inspects the context.
  void show(Stage Done, llvm::Function &Result);

private:
  struct Version {
    Version(llvm::Function &F, Purpose Why) : F(&F), Why(Why) {}

    llvm::Function *F;
    Purpose Why;
    std::optional<CallTree> Tree;
    std::optional<Analyzed> Results;
  };

  void dropAnalyses();

  Config Q;
  std::list<Version> Versions;
  ProgramFacts Facts;
};

/// A step that changes a primal or refuses it. Returns the function to go on with, which may have
/// been changed in place, or null if nothing has changed.
using Rewrite = llvm::Expected<llvm::Function *>(Primal &);

} // namespace kinase

#endif
