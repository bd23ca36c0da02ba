/* The run-time support of derivatives on a CPU. Each module that needs it gets a private copy. */
#ifndef KINASE_TARGET_HOSTRUNTIME_H
#define KINASE_TARGET_HOSTRUNTIME_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
  KinaseBytesOnStack = 4096,
  KinaseSmallestRefused = 1 << 26,
  KinaseMostCachedBytes = 1 << 28
};

struct KinaseArena;
struct KinaseBudget;
struct KinaseChunk;
struct KinaseColumns;
struct KinaseConversation;
struct KinaseCopy;
struct KinaseInterval;
struct KinaseRetired;

typedef void (*KinaseRelease)(void *, uint64_t, uint64_t); // NOLINT(modernize-use-using)

struct KinaseDeferred {
  struct KinaseDeferred *Next;
  KinaseRelease Release;
  void *Block;
  uint64_t Second, Third;
};

/* What an arena knows of the notes of Handover.c: they are checked before blocks are released. */
struct KinaseHandover {
  void (*Check)(struct KinaseArena *);
};

/* What an arena knows of TapeReport.c: it is printed before a lack of memory stops the program. */
struct KinaseReport {
  void (*PrintEarly)(struct KinaseArena *);
};

/* What the report says of a checkpointed loop. */
struct KinaseReplays {
  uint64_t Steps, Replayed, Snapshots, Bytes;
};

/* The arenas of the threads that work for one arena in parallel regions. */
struct KinaseCrew {
  struct KinaseArena **Members;
  int Count;
  /* The arena of the request, outside all regions. */
  struct KinaseArena *Leader;
  /* The next ticket of those who wait for locks. Nested teams draw from the outermost crew's. */
  uint64_t *Clock;
  /* In the leader's crew, for Library/Threads/Reversal.c. */
  struct KinaseRetired *Retired;
  struct KinaseInterval *Intervals;
  int Lock, HasSpawned, Sites;
  uint64_t OwnClock __attribute__((aligned(64)));
};

/* A bump allocator. It starts with its own bytes, and goes on in a list of chunks. */
struct KinaseArena {
  char *Next, *End;
  /* What the rules for BLAS and for MPI remember from call to call, or null. */
  struct KinaseCopy *Copies;
  struct KinaseConversation *Conversation;
  struct KinaseChunk *First, *Current;
  struct KinaseDeferred *Deferred, *Protected;
  /* Null until a block of the caller's may be replaced. */
  struct KinaseHandover *Handover;
  /* Null until the request deals with threads. */
  struct KinaseCrew *Crew;
  /* Null until a column may be shared. */
  struct KinaseColumns *Columns;
  /* Null unless its bytes are counted by source line. */
  struct KinaseReport *Report;
  /* Null unless its chunks count towards the budget of a request. */
  struct KinaseBudget *Budget;
  char Initial[KinaseBytesOnStack] __attribute__((aligned(16)));
};

void kinase_arena_open(struct KinaseArena *Arena);
void *kinase_arena_allocate(struct KinaseArena *Arena, uint64_t Bytes, uint64_t Alignment);
int kinase_arena_refuses(struct KinaseArena *Arena, uint64_t Bytes);
void kinase_arena_defer(struct KinaseArena *Arena, KinaseRelease Release, void *Block,
                        uint64_t Second, uint64_t Third);
void *kinase_arena_save(struct KinaseArena *Arena, int Wanted);
void kinase_arena_restore(struct KinaseArena *Arena, void *Copy);
uint64_t kinase_arena_size(const struct KinaseArena *Arena);
void kinase_arena_clear(struct KinaseArena *Arena);
void kinase_arena_close(struct KinaseArena *Arena);
void *kinase_memalign(uint64_t Alignment, uint64_t Bytes);
uint64_t kinase_block_size(void *Block);
void *kinase_spare_if(int Condition, int Written);
void kinase_fail_if(int Condition, const char *Message);

#ifdef __cplusplus
}
#endif

#endif
