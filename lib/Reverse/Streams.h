// The accesses of an innermost loop, sorted into *streams*: those that keep a constant distance.
#ifndef KINASE_REVERSE_STREAMS_H
#define KINASE_REVERSE_STREAMS_H

#include "Loops/Summary.h"

#include "llvm/Analysis/AliasAnalysis.h"

namespace kinase {

/// Whether it does nothing but add to memory, in sums that may be reordered.
bool onlyAdds(const Stream &S);

struct Streams {
  /// Nothing unless the loop is one counted block that adds to memory, and whose accesses are
  /// affine wherever they may meet a write.
  static std::optional<Streams> of(const llvm::Loop &L, llvm::ScalarEvolution &SE,
                                   llvm::AAResults &Aliases);

  /// The number of the last iteration.
  const llvm::SCEV *Last = nullptr;
  llvm::SmallVector<Stream> All;
  /// The pairs that only a test at run time can tell apart.
  llvm::SmallVector<std::pair<unsigned, unsigned>> Doubts;
};

} // namespace kinase

#endif
