// What the threads of parallel regions and of spawns share, and what that means for their reverse
// sweep.
//
// Memory is *shared* if the arguments of a fork or a spawn, a global or unknown code may lead to
// it. That is the safe answer. All else that a thread touches, it has made for itself.
#ifndef KINASE_ANALYSIS_TEAMS_H
#define KINASE_ANALYSIS_TEAMS_H

#include "Analysis/Spawns.h"

namespace kinase {

class Teams : ActivityClient {
public:
  explicit Teams(const ActivityAnalysis &Activity);

  std::optional<Obstacle> findObstacle(Site S) const;

  /// Fills in `Team` and `Contended`, once the rest is known. What gains a reverse sweep that way
  /// gets `HasFloats`.
  using FactsOfInstance = llvm::function_ref<FunctionFacts &(const Instance &)>;
  void describe(FactsOfInstance FactsOf) const;

private:
  struct Region {
    Site Fork;
    llvm::SmallVector<const Instance *> Instances;
  };

  void findShared();
  bool isShared(Site S, const llvm::Value *Pointer) const;
  bool isRuleOnSharedMemory(Site S) const;
  bool needsTurns(Site S) const;
  bool movesFloatsAtomically(Site S) const;
  bool isNested(const Region &R) const;
  bool handlesActiveData(Site S) const;
  std::optional<Obstacle> inspectThreadLocals(Site S) const;
  bool movesSharedFloats(Site S, const ValueFacts &About, const llvm::Value *Pointer) const;
  void describe(const Region &R, FactsOfInstance FactsOf) const;
  void planForSpawns(llvm::ArrayRef<Site> Accesses, FactsOfInstance FactsOf) const;
  void describeSpawned(FactsOfInstance FactsOf) const;

  Spawns Spawned;
  std::vector<Region> Regions;
  /// For each instance, the number of regions that it runs in, and whether it may run in none.
  std::vector<unsigned> Depths;
  llvm::BitVector Alone;
  /// For each node.
  llvm::BitVector Shared;
};

} // namespace kinase

#endif
