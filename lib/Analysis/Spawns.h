// The threads that a request starts one by one, and what may run at the same time as they do.
//
// A spawn is *active* if its thread handles anything that has a derivative or a shadow. Such a
// thread has to be joined before the request ends, which is tested at run time. So only code from
// the first active spawn to the last join is *concurrent*. That is the safe answer.
#ifndef KINASE_ANALYSIS_SPAWNS_H
#define KINASE_ANALYSIS_SPAWNS_H

#include "Analysis/Obstacles.h"

namespace kinase {

class Spawns : ActivityClient {
public:
  explicit Spawns(const ActivityAnalysis &Activity);

  llvm::ArrayRef<Site> all() const { return All; }
  llvm::ArrayRef<Site> active() const { return Active; }
  llvm::ArrayRef<Site> joins() const { return Joins; }

  bool isConcurrent(Site S) const;
  /// Whether the thread of an active spawn may run the instance.
  bool isInActiveThread(const Instance &In) const { return InActiveThread[In.Id]; }

  std::optional<Obstacle> findObstacle(Site S) const;

  /// What is wrong if the spawn's thread is not joined.
  Problem unjoined(Site Spawn) const;

private:
  bool handlesDerivatives(const Instance &In) const;
  void findWindow();
  void findExposed();
  Address objectOf(Site Signal) const;
  bool mayMeetStranger(Site Signal) const;
  std::optional<Obstacle> inspectSpawn(Site S) const;

  /// The signals are the calls that wait for another thread or wake one.
  std::vector<Site> All, Active, Signals, Joins;
  Span Window;
  /// For each instance. It is involved if the request's own thread or an active one may run it.
  llvm::BitVector InThread, InActiveThread, Involved;
  /// The nodes that a thread from before the request may reach.
  llvm::BitVector Exposed;
};

} // namespace kinase

#endif
