// Floats that pass from one process to another through memory that both have mapped.
//
// No call carries them, so no derivative can go along. Only the run tells which memory is shared,
// so all counts that the request has not allocated itself. Another process can rely on what was
// stored there only after a call that *publishes* it: see `Effects`.
#ifndef KINASE_ANALYSIS_WINDOWS_H
#define KINASE_ANALYSIS_WINDOWS_H

#include "Analysis/Obstacles.h"

namespace kinase {

class Windows {
public:
  explicit Windows(const ActivityAnalysis &Activity);

  std::optional<Obstacle> findObstacle(Site S) const;

private:
  bool exposesActiveData(Site S) const;

  const ActivityAnalysis &Activity;
  /// The position of the last call that publishes, or zero.
  uint64_t LastPublished = 0;
};

} // namespace kinase

#endif
