// The device's memory, and the checks on each access to it.
//
// Two accesses race if they share a byte, nothing orders them, and they are neither both reads nor
// both atomic. Only barriers and streams order threads, so a race is found whether or not the
// schedule lets it do harm. Threads may store one value to one place by one instruction. Two blocks
// that have both passed a fence count as ordered.
#ifndef KINASE_SIMT_MEMORY_H
#define KINASE_SIMT_MEMORY_H

#include "Simulator.h"

namespace simt {

enum class Space : uint32_t { Global, Shared, Constant };

inline constexpr size_t MostSharedBytes = 227 << 10;

/// In the order of CUDA's `cudaMemoryType`.
enum class Place : uint8_t { Pageable, Pinned, Device, Managed };

struct Allocation {
  Place Where;
  char *Start;
  size_t Bytes;
};
Allocation findBlock(const void *Pointer);

/// The host's code crashes if it touches the device's memory.
void openDeviceMemory(bool IsOpen);

/// Reports an access by the host while that memory is closed.
void guardDeviceMemory();

/// Its bytes are all ones, which makes NaNs.
void *allocate(size_t Bytes, Place Where);
/// Returns the size of the block.
size_t release(void *Block);

void startLaunch(const Launch &L);
void startBlock();

} // namespace simt

#endif
