// What a checkpointed loop needs so that a replay of its steps does what their first run did.
//
// - Its *state* is the memory that its segment's parameters, its results or a global lead to.
//   Writes there are logged, and so are reads of what changes after the loop.
// - A call with effects runs once. A replay skips it, and takes its result from a record.
// - What such a call may write is *exposed*. That is no state, as a replay could not compute it:
//   loads from there are recorded, and stores are skipped.
// - A call of MPI that moves floats runs once too, and its rule records what it writes.
// - Blocks are noted as they are made and released, as those of the state have to stay where they
//   are until the loop is reversed.
//
// A loop that does anything else is not checkpointed.
#ifndef KINASE_ANALYSIS_REPLAYS_H
#define KINASE_ANALYSIS_REPLAYS_H

#include "Analysis/Overwrites.h"

namespace kinase {

class Replays : ActivityClient {
public:
  Replays(const ActivityAnalysis &Activity, const Overwrites &Memory);

  /// Why the loop with these live sites can't be replayed, as a clause. Empty if it can, and then
  /// what it exposes has been noted. No run gets past a site that `Stops`.
  std::string findObstacle(llvm::ArrayRef<Site> Sites, llvm::function_ref<bool(Site)> Stops);

  using FactsOfInstance = llvm::function_ref<FunctionFacts &(const Instance &)>;
  /// Adds to the facts of a request with segments. Returns the obstacles of those that have any.
  llvm::DenseMap<const llvm::Function *, std::string> describe(FactsOfInstance FactsOf);

private:
  class Inspection;

  bool isState(Address A) const {
    return A && State[A.Node] && !Exposed[A.Node] && !Thrown[A.Node];
  }
  bool isExposed(Address A) const { return A && Exposed[A.Node]; }
  std::string findLateObstacle(Site Call, llvm::ArrayRef<Site> Sites) const;
  void describeStep(Site S, uint64_t After, ReplayFacts &Facts) const;
  void describeBlock(Site S, ValueFacts &Facts) const;

  const Overwrites &Memory;
  /// By node. A thrown object is made again by each replay.
  llvm::BitVector State, Exposed, Thrown;
  /// The blocks that may be on the heap, and that the request's own code does not release.
  llvm::BitVector MayBeFreedUnseen;
  /// Where the pointers into each node may come from.
  std::vector<OriginSet> Origins;
  /// The calls that replays skip.
  SiteSet Skipped;
  bool HasTeams = false, InspectsShadows = false;
};

} // namespace kinase

#endif
