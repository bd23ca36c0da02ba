// The threads of a block: their turns, barriers and warp operations.
#ifndef KINASE_SIMT_BLOCK_H
#define KINASE_SIMT_BLOCK_H

#include "Simulator.h"
#include "Streams.h"

namespace simt {

/// A point in the life of a thread.
struct Moment {
  Turn In;
  uint64_t Block;
  /// `Phase` counts the block's barriers, and `Step` the thread's warp barriers.
  unsigned Thread, Phase, Step;
};

void runBlock(const Launch &L, uint64_t Rank);

/// These concern the thread that is running.
Moment now();
bool isOrderedBeforeNow(const Moment &Earlier);
bool isOnOwnStack(const void *Address);
void offerTurn();

std::string describe(const Moment &M);

} // namespace simt

#endif
