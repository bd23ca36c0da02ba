// Decides when each call is reversed (see `Timing`).
//
// A call can be reversed as soon as it has run if
//  - its caller has its own seeds by then, and the adjoints of its results follow from those;
//  - the shadows that it clears are of memory that only this call uses;
//  - the shadows that it adds to are of memory that nothing overwrites later;
//  - nothing can throw from then on, which would call the reverse sweep off.
#ifndef KINASE_ANALYSIS_SCHEDULE_H
#define KINASE_ANALYSIS_SCHEDULE_H

#include "Analysis/Overwrites.h"

namespace kinase {

class Schedule : ActivityClient {
public:
  Schedule(const ActivityAnalysis &Activity, const Overwrites &Memory,
           llvm::FunctionAnalysisManager &Analyses);

  /// Whether the instance's derivative is one function, which may use its seeds from the start.
  bool isWhole(const Instance &In) const { return Whole[In.Id]; }
  /// Fills in the timing of a call, and what goes with it.
  void describe(Site Call, ValueFacts &Facts) const;
  /// Whether each outlined iteration can be reversed when its plan says.
  bool fitsPlans() const { return FitsPlans; }

private:
  Span reachOf(Site S) const;
  void findReaches();
  std::optional<llvm::SmallVector<SeedPath, 1>> findSeeds(Site Call) const;
  Timing timingOf(Site Call) const;

  const Overwrites &Memory;
  llvm::FunctionAnalysisManager &Analyses;
  /// For each node, the positions of all that makes, uses or releases it.
  std::vector<Span> Extents;
  /// For each instance, the positions of all that its reverse sweep has to keep in order with.
  std::vector<Span> Reaches;
  std::vector<bool> Whole;
  llvm::DenseMap<uint64_t, llvm::SmallVector<SeedPath, 1>> EarlyCalls;
  bool FitsPlans = true;
};

/// The pointers to memory in whose shadow the site's reverse has to keep its place in the order.
llvm::SmallVector<const llvm::Value *, 2> findOrderedPointers(const ActivityAnalysis &Activity,
                                                              const Overwrites &Memory, Site S);

/// Whether the forward sweep tells floats from pointers by their shadows. It relies on a float's
/// being zero, which an early adjoint would end.
bool inspectsShadows(const ActivityAnalysis &Activity, Site S);

/// Whether the site, whatever memory it names, ties its reverse to that of other code.
bool keepsItsTurn(Site S);

} // namespace kinase

#endif
