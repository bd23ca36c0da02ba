// The arena of one thread on a GPU, for tapes whose size has no bound.
#ifndef KINASE_TARGET_NVPTX_RUNTIME_ARENA_H
#define KINASE_TARGET_NVPTX_RUNTIME_ARENA_H

namespace kinase::device {

struct Chunk;
struct Deferred;

/// A bump allocator. It starts with its own bytes, and goes on in chunks of the device's heap.
struct Arena {
  static constexpr unsigned LocalBytes = 1024;

  char *Next, *End;
  Chunk *Newest;
  Deferred *Releases;
  alignas(16) char Initial[LocalBytes];
};

} // namespace kinase::device

#endif
