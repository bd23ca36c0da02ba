// The accesses of an innermost loop, sorted into *streams*: those that keep a constant distance.
#ifndef KINASE_REVERSE_STREAMS_H
#define KINASE_REVERSE_STREAMS_H

#include "llvm/Analysis/AliasAnalysis.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolution.h"

namespace kinase {

struct Stream {
  struct Access {
    llvm::Instruction *I;
    int64_t Offset;
  };

  /// The address of offset zero in the first iteration; null if it is not affine.
  const llvm::SCEV *Start;
  int64_t Step;
  llvm::SmallVector<Access, 2> Accesses = {};

  bool writes() const;
  /// The offsets that one iteration covers: the first, and that past the last.
  std::pair<int64_t, int64_t> extent() const;
  /// Whether an iteration may write what another accesses.
  bool linksIterations() const;
  /// Whether it does nothing but add to memory, in sums that may be reordered.
  bool onlyAdds() const;
};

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
