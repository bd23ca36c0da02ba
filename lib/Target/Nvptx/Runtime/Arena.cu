// The functions of Target.cpp's arena, for a GPU.
#include "Arena.h"
#include "Device.h"

using Release = void (*)(void *, Size, Size);

extern "C" {
DEVICE void *malloc(Size);
DEVICE void free(void *);
}

namespace kinase::device {

struct Chunk {
  Chunk *Older;
  Size Bytes;
};

/// One with no function protects its block from the others.
struct Deferred {
  Deferred *Next;
  Release Function;
  void *Block;
  Size Second, Third;
};

RARE static char *grow(Arena *A, Size Bytes, Size Alignment) {
  constexpr Size SmallestChunk = 1 << 10, LargestStep = 1 << 14;
  Size Step = A->Newest ? 2 * A->Newest->Bytes : SmallestChunk;
  Size Needed = sizeof(Chunk) + Bytes + Alignment;
  Step = Step < LargestStep ? Step : LargestStep;
  Step = Step > Needed ? Step : Needed;
  auto *New = Needed < Bytes ? nullptr : static_cast<Chunk *>(malloc(Step));
  if (!New)
    __assertfail("kinase: the device's heap is too small for the tape of a gradient\n"
                 "  cure: raise it with cudaDeviceSetLimit(cudaLimitMallocHeapSize, bytes) before "
                 "the first launch, or give the loops a constant bound\n",
                 "kinase", 0, "", 1);
  *New = {A->Newest, Step};
  A->Newest = New;
  A->End = reinterpret_cast<char *>(New) + Step;
  char *Start = reinterpret_cast<char *>(New + 1);
  return Start + (-reinterpret_cast<Size>(Start) & (Alignment - 1));
}

RARE static void releaseAll(Arena *A) {
  for (Deferred *Entry = A->Releases; Entry; Entry = Entry->Next) {
    Deferred *Kept = A->Releases;
    while (Kept && (Kept->Function || Kept->Block != Entry->Block))
      Kept = Kept->Next;
    if (!Kept)
      Entry->Function(Entry->Block, Entry->Second, Entry->Third);
  }
}

RARE static void freeChunks(Chunk *Newest) {
  while (Newest) {
    Chunk *Older = Newest->Older;
    free(Newest);
    Newest = Older;
  }
}

extern "C" {

INLINE void kinase_arena_open(Arena *A) {
  A->Next = A->Initial;
  A->End = A->Initial + sizeof A->Initial;
  A->Newest = nullptr;
  A->Releases = nullptr;
}

/// The host has given each thread `Bytes` for its `Count` arenas, of which this has a number.
INLINE void kinase_arena_open_in(Arena *A, char *Tape, Size Bytes, Size Number, Size Count) {
  kinase_arena_open(A);
  if (Bytes == 0)
    return;
  A->Next =
      Tape + (rankOfBlock() * threadsInBlock() + rankInBlock()) * Bytes + Bytes / Count * Number;
  A->End = A->Next + Bytes / Count;
}

/// Blocks are whole words, so `Next` is always aligned to one.
INLINE void *kinase_arena_allocate(Arena *A, Size Bytes, Size Alignment) {
  Size Rounded = Bytes + (-Bytes & 7);
  Size Gap = Alignment > 8 ? -reinterpret_cast<Size>(A->Next) & (Alignment - 1) : 0;
  char *Block = A->Next + Gap;
  if (__builtin_expect(Rounded + Gap > static_cast<Size>(A->End - A->Next), 0))
    Block = grow(A, Rounded, Alignment);
  A->Next = Block + Rounded;
  return Block;
}

DEVICE void kinase_arena_defer(Arena *A, Release Function, void *Block, Size Second, Size Third) {
  auto *Entry = static_cast<Deferred *>(kinase_arena_allocate(A, sizeof(Deferred), 8));
  *Entry = {A->Releases, Function, Block, Second, Third};
  A->Releases = Entry;
}

INLINE void kinase_arena_close(Arena *A) {
  if (A->Releases)
    releaseAll(A);
  if (A->Newest)
    freeChunks(A->Newest);
}

} // extern "C"
} // namespace kinase::device
