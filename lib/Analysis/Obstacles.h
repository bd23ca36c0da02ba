// What can't be differentiated, and what to tell the user about it.
#ifndef KINASE_ANALYSIS_OBSTACLES_H
#define KINASE_ANALYSIS_OBSTACLES_H

#include "Analysis/LostDerivatives.h"
#include "Analysis/Opacity.h"

namespace kinase {

struct Obstacle {
  enum Timing {
    Certain,
    /// It depends on the target of an indirect call.
    IfReached,
    /// It depends on the activity of a write's destination.
    IfConstant,
  };
  Problem What;
  Timing When = Certain;
  /// Whether it may only be a consequence of another obstacle.
  bool Indirect = false;
  /// With `IfConstant`: the operands that are such destinations.
  llvm::SmallVector<unsigned, 1> Destinations = {};
};

/// `Written` is the layout of the instruction, if it is a write.
std::optional<Obstacle> findObstacle(const ActivityAnalysis &Activity, const LostDerivatives &Lost,
                                     const Opacity &Opaque, Site S, const Layout &Written);

/// What to say if the test of a step on integers fails.
Problem describeDoubt(const CallTree &Tree, Site Step);

/// What to say of a call that may wait for, or wake, a thread that the request has not started.
Problem describeStranger(const CallTree &Tree, Site Signal);

/// Why the control flow of an instance has no mirror image, if it has none.
std::optional<Problem> findIrreversibleFlow(const CallTree &Tree, const Instance &In);

} // namespace kinase

#endif
