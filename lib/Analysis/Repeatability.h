// What happens to a call when the step that makes it is replayed.
#ifndef KINASE_ANALYSIS_REPEATABILITY_H
#define KINASE_ANALYSIS_REPEATABILITY_H

#include "Analysis/CallTree.h"

namespace kinase {

struct Repetition {
  /// Whether it is skipped. Otherwise it is made again.
  bool IsEffect = false;
  /// Says what the loop does, if neither is right.
  WhyNot Obstacle = nullptr;
};

/// For any call but one to a function in normal form.
Repetition repetitionOf(Site Call);

/// Whether the site makes it wrong to replay a loop that it is in, or that has started before it.
WhyNot againstEarlierLoops(Site S);

/// The globals that a function stores to, if it has a body and writes nothing else but streams.
std::optional<llvm::SmallVector<llvm::GlobalVariable *>>
onlyWrittenGlobals(const llvm::CallBase &Call);

} // namespace kinase

#endif
