// Tells a shortcut from a choice between two formulas that happen to give the same value.
//
// At v = 0 both sides of `mode == 0 ? c * v : v * v` are zero, but only one slope is right. So the
// sides of a shortcut have to be computed from what is tested, and have to agree still when all
// that has nothing to do with the test is *nudged* away from its value.
#ifndef KINASE_SHORTCUTS_RELATIONS_H
#define KINASE_SHORTCUTS_RELATIONS_H

#include "Shortcuts/Plan.h"
#include "Shortcuts/Saturation.h"

namespace kinase::shortcuts {

/// The places of the floats that an instruction compares as bytes.
llvm::SmallVector<ActivityAnalysis::Vertex> placesComparedBy(Site At,
                                                             const ActivityAnalysis &Activity);

using Places = llvm::SmallDenseSet<ActivityAnalysis::Vertex>;
struct Accesses {
  Places Read, Written;
};

/// Those of its callees too.
Accesses accessesOf(const llvm::Value &V, const Instance &In, const ActivityAnalysis &Activity);

/// One instance of a function, and what is known of the whole request.
struct Survey {
  const Instance &In;
  const ActivityAnalysis &Activity;
  const Dependence &Depends;
  const Hazards &Known;
  const Saturation &Saturated;
};

/// What has a common source with the operands of some tests, within one iteration of the loops
/// around them. Only code nearby is searched: to miss a relation is to keep the path taken.
class Relations : Survey {
public:
  Relations(const Shortcut &S, llvm::ArrayRef<llvm::Instruction *> Tests, const Survey &Around);

  /// Whether the value is a source of the tests, and its own sources are free to move.
  bool endAt(const llvm::Value *V) const {
    return Related.contains(V) && Saturated.hidesSources(V);
  }

  /// Whether the short side gives, or leaves in place, a float that has a slope by what is tested.
  bool shortSideUsesSource() const;

  /// Whether the tests may hold on an open set, while the short side is a formula of data that no
  /// probe can move: what its callees read, or the array of a tested flag.
  bool leaveChanceUnprobed() const;

  /// Goes on from the sources to all that is computed from them, once the shortcut has its inputs.
  /// What follows needs that.
  void spread();

  bool contain(const llvm::Value *V) const { return Related.contains(V); }
  bool reachSides() const;

  /// The floats that can be nudged with no change to the tests, and with no copy left as it was.
  llvm::SmallPtrSet<const llvm::Value *, 4> findNudged() const;

private:
  using Instructions = llvm::SmallPtrSet<const llvm::Value *, 16>;
  /// Some memory: whole places, and in others the elements that single accesses use.
  struct Footprint {
    Places Whole;
    llvm::SmallDenseMap<ActivityAnalysis::Vertex, llvm::SmallVector<llvm::Instruction *, 2>> Single;
  };

  Accesses accessesOf(const llvm::Value &V) const { return shortcuts::accessesOf(V, In, Activity); }
  llvm::Instruction *asSingleAccess(const llvm::Value &V) const;
  void include(Footprint &Memory, const llvm::Value &By, const Places &Used) const;
  bool reads(const llvm::Value &V, const Places &Read, const Footprint &Memory) const;
  void addSources(const llvm::Value &V, Instructions &Sources, ValueTest IsEnd) const;
  void spread(const llvm::Instruction &I);
  void addUpdates(llvm::SmallPtrSetImpl<const llvm::Value *> &Nudged) const;

  const Shortcut &S;
  Instructions Related;
  Footprint RelatedMemory;
};

} // namespace kinase::shortcuts

#endif
