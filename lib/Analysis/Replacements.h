// Finds where a function may free or move a block of its caller's and put a new one in its place,
// as the assignment of a vector does. A gradient notes these steps as they happen, so that it can
// hand the seeds over to the new block (Target/Handover.c).
#ifndef KINASE_ANALYSIS_REPLACEMENTS_H
#define KINASE_ANALYSIS_REPLACEMENTS_H

#include "Analysis/Activity.h"

namespace kinase {

class Replacements : ActivityClient {
public:
  explicit Replacements(const ActivityAnalysis &Activity);

  /// Needs the placement of an allocation or a release, and the layout of a write.
  void describe(Site S, ValueFacts &Facts);
  /// Once all sites are described: whether there are notes, and all come from the request's thread.
  bool canHandOver() const { return Replaced.any() && !HasNotesInTeam; }

private:
  Contents contentsOf(Address Block) const;
  bool mayOverwriteLink(Site Write, const Layout &Written) const;

  /// By node: a block of the caller's may be replaced; it may point to such a block.
  llvm::BitVector Replaced, Owners;
  llvm::DenseSet<const Instance *> InOtherThreads;
  bool HasNotesInTeam = false;
};

} // namespace kinase

#endif
