// Tells a shortcut from a choice between two formulas that happen to give the same value.
//
// At v = 0 both sides of `mode == 0 ? c * v : v * v` are zero, but only one slope is right. So the
// sides of a shortcut have to be computed from what is tested, and have to agree still when all
// that has nothing to do with the test is *nudged* away from its value.
#ifndef KINASE_SHORTCUTS_RELATIONS_H
#define KINASE_SHORTCUTS_RELATIONS_H

#include "Shortcuts/Plan.h"

namespace kinase::shortcuts {

/// The places of the floats that an instruction compares as bytes.
llvm::SmallVector<ActivityAnalysis::Vertex> placesComparedBy(Site At,
                                                             const ActivityAnalysis &Activity);

/// What has a common source with the operands of some tests, within one iteration of the loops
/// around them.
class Relations {
public:
  Relations(const Shortcut &S, llvm::ArrayRef<llvm::Instruction *> Tests, const Instance &In,
            const ActivityAnalysis &Activity);

  bool reachSides() const { return ReachSides; }

  /// The floats that can be nudged with no change to the tests, and with no copy left as it was.
  llvm::SmallPtrSet<const llvm::Value *, 4> findNudged(const Dependence &Depends) const;

private:
  using Places = llvm::SmallDenseSet<ActivityAnalysis::Vertex>;
  using Instructions = llvm::SmallPtrSet<const llvm::Value *, 16>;
  struct Accesses {
    Places Read, Written;
  };

  Accesses accessesOf(const llvm::Value &V) const;
  void addSources(const llvm::Value &V, Instructions &Sources) const;
  void spread(const llvm::Instruction &I);

  const Shortcut &S;
  const Instance &In;
  const ActivityAnalysis &Activity;
  Instructions Related;
  Places RelatedPlaces;
  bool ReachSides = false;
};

} // namespace kinase::shortcuts

#endif
