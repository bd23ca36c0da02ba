// The device's memory, and the checks on each access to it.
//
// Two accesses race if they share a byte, nothing orders them, and they are neither both reads nor
// both atomic. Only barriers and the end of a launch order threads, so a race is found whether or
// not the schedule lets it do harm.
#ifndef KINASE_SIMT_MEMORY_H
#define KINASE_SIMT_MEMORY_H

#include "Simulator.h"

namespace simt {

enum class Space : uint32_t { Global, Shared, Constant };

/// Its bytes are all ones, which makes NaNs.
void *allocate(size_t Bytes);
/// Returns the size of the block.
size_t release(void *Block);

void startLaunch(const Launch &L);
void startBlock();

} // namespace simt

#endif
