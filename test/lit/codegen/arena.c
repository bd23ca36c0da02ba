// The arena that holds tapes, compiled as plain C.
//
// RUN: clang -O1 -fsanitize=address,undefined -fno-sanitize-recover=all %s \
// RUN:   %root/lib/Target/HostRuntime.c -o %t && %t
#include "../../../lib/Target/HostRuntime.h"

#include <assert.h>
#include <string.h>

enum { BLOCKS = 300 };

static uint64_t size_of(int block) { return block % 50 == 49 ? 300000 : block * 37 % 1000; }

// Blocks are aligned and apart, on the stack and in chunks.
static void fill(struct KinaseArena *arena, unsigned char **blocks) {
  kinase_arena_open(arena);
  for (int i = 0; i < BLOCKS; i++) {
    uint64_t alignment = 1 << i % 9;
    blocks[i] = kinase_arena_allocate(arena, size_of(i), alignment);
    assert((uintptr_t)blocks[i] % alignment == 0);
    memset(blocks[i], i, size_of(i));
  }
  for (int i = 0; i < BLOCKS; i++)
    for (uint64_t at = 0; at < size_of(i); at++)
      assert(blocks[i][at] == (unsigned char)i);
}

static void chunks_are_reused_but_not_shared(void) {
  struct KinaseArena outer, inner;
  unsigned char *first[BLOCKS], *again[BLOCKS], *nested[BLOCKS];
  fill(&outer, first);
  assert((char *)first[1] >= outer.Initial && (char *)first[1] < (char *)(&outer + 1));
  kinase_arena_close(&outer);
  fill(&outer, again);
  assert(memcmp(first, again, sizeof first) == 0);
  fill(&inner, nested);
  assert(nested[BLOCKS - 1] != again[BLOCKS - 1]);
  kinase_arena_close(&inner);
  kinase_arena_close(&outer);
}

static void add(void *counter, uint64_t second, uint64_t third) {
  *(uint64_t *)counter += second * third;
}

// A null function protects its block from being released.
static void releases_wait_for_the_close(void) {
  struct KinaseArena arena;
  uint64_t released = 0, kept = 0;
  kinase_arena_open(&arena);
  kinase_arena_defer(&arena, NULL, &kept, 0, 0);
  kinase_arena_defer(&arena, add, &kept, 1, 1);
  for (int i = 0; i < 1000; i++)
    kinase_arena_defer(&arena, add, &released, 2, 3);
  assert(released == 0);
  kinase_arena_close(&arena);
  assert(released == 6000 && kept == 0);
}

int main(void) {
  chunks_are_reused_but_not_shared();
  releases_wait_for_the_close();
}
