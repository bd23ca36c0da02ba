/* A closed arena leaves its list of chunks in a cache, and the next arena that outgrows the stack
 * takes the list over. The same request then fits the same chunks, so it calls no allocator and
 * touches no new page. The cache has a slot for each of several arenas that may be open at once, in
 * nested requests or in threads. It is one for all modules, and needs no lock. */
#define _GNU_SOURCE
#include "Budget.h"
#include "RuntimeHelpers.h"

#include <link.h>
#include <malloc.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#define RARE __attribute__((noinline, cold))

struct KinaseChunk {
  struct KinaseChunk *Next;
  uint64_t Bytes;
  /* How many arenas in a row have had it and not needed it. */
  uint64_t TimesIdle;
};

enum { CacheSlots = 64, SmallestChunk = 1 << 16, LargestStep = 1 << 26 };

/* A list keeps the chunks past so many bytes only while they are needed. */
enum { MostIdleBytes = 1 << 24, MostTimesIdle = 16 };

/* The name has a version, as modules built by different releases may share it. */
__attribute__((weak, visibility("hidden"))) struct KinaseChunk *KinaseChunkCache2[CacheSlots];

RARE __attribute__((noreturn)) static void fail(const char *Message) {
  fputs(Message, stderr);
  fflush(NULL);
  abort();
}

ALWAYS_INLINE void kinase_fail_if(int Condition, const char *Message) {
  if (Condition)
    fail(Message);
}

/* Pages that are never written take no memory, however many there are. A shared mapping does not
 * count against the limit on data either. Where address space is scarce the mapping is shorter, so
 * it ends in guard pages, at which an access faults before it can reach other memory. */
RARE static void *mapSpare(int Written) {
  const uint64_t Plenty = UINT64_C(1) << 36, Modest = UINT64_C(1) << 30, GuardPages = SmallestChunk;
  int Flags = (Written ? MAP_SHARED : MAP_PRIVATE) | MAP_ANONYMOUS | MAP_NORESERVE;
  for (uint64_t Bytes = Plenty; Bytes >= GuardPages; Bytes = Bytes == Plenty ? Modest : Bytes / 2) {
    char *Zeros =
        mmap(NULL, Bytes + GuardPages, PROT_READ | (Written ? PROT_WRITE : 0), Flags, -1, 0);
    if (Zeros == MAP_FAILED)
      continue;
    mprotect(Zeros + Bytes, GuardPages, PROT_NONE);
    madvise(Zeros, Bytes, MADV_DONTDUMP);
    return Zeros;
  }
  fail("kinase: out of address space for the tangent of a constant\n");
}

ALWAYS_INLINE void *kinase_spare_if(int Condition, int Written) {
  static void *Spare[2];
  if (Condition && !__atomic_load_n(&Spare[Written], __ATOMIC_RELAXED))
    __atomic_store_n(&Spare[Written], mapSpare(Written), __ATOMIC_RELAXED);
  return __atomic_load_n(&Spare[Written], __ATOMIC_RELAXED);
}

/* Clears a variable that started as zeros, and touches no page that is not in use. One that is not
 * resident may have been swapped out, so it is given back to the system. */
void kinase_clear_sparse(char *Start, uint64_t Bytes) {
  unsigned char Resident[4096];
  uint64_t Page = (uint64_t)sysconf(_SC_PAGESIZE), Head = -(uintptr_t)Start & (Page - 1);
  char *End = Start + Bytes;
  Start = (char *)memset(Start, 0, Head) + Head;
  for (uint64_t Count = 0; (Count = (uint64_t)(End - Start) / Page);) {
    Count = Count < sizeof Resident ? Count : sizeof Resident;
    if (mincore(Start, Count * Page, Resident))
      break;
    for (uint64_t First = 0, Last = 0; First < Count; First = Last) {
      while (Last < Count && (Resident[Last] & 1) == (Resident[First] & 1))
        Last++;
      uint64_t Length = (Last - First) * Page;
      if ((Resident[First] & 1) || madvise(Start, Length, MADV_DONTNEED))
        memset(Start, 0, Length);
      Start += Length;
    }
  }
  memset(Start, 0, (uint64_t)(End - Start));
}

/* A program that replaces `posix_memalign` need not replace `memalign`. */
void *kinase_memalign(uint64_t Alignment, uint64_t Bytes) {
  void *Block = NULL;
  return posix_memalign(&Block, Alignment, Bytes) ? NULL : Block;
}

/* Ends the search at an object that holds any of two addresses, with the number that it holds. */
static int countAddresses(struct dl_phdr_info *Object, size_t Size, void *Addresses) {
  (void)Size;
  int Count = 0;
  for (int Index = 0; Index < 2 * Object->dlpi_phnum; Index++) {
    const ElfW(Phdr) *Segment = &Object->dlpi_phdr[Index / 2];
    uintptr_t Offset = ((uintptr_t *)Addresses)[Index % 2] - Object->dlpi_addr - Segment->p_vaddr;
    Count += Segment->p_type == PT_LOAD && Offset < Segment->p_memsz;
  }
  return Count;
}

/* An allocator that replaces libc's need not tell sizes, and libc's function for that then gives
 * nonsense. It can be trusted if it comes from the same object as `realloc`. */
uint64_t kinase_block_size(void *Block) {
  static int Trusted;
  if (!Block)
    return 0;
  if (!__atomic_load_n(&Trusted, __ATOMIC_RELAXED)) {
    uintptr_t Addresses[] = {(uintptr_t)realloc, (uintptr_t)malloc_usable_size};
    if (dl_iterate_phdr(countAddresses, Addresses) != 2)
      fail("kinase: a derivative needs the size of a block that is reallocated or freed, and the "
           "program's allocator does not tell it\n"
           "  cure: define malloc_usable_size beside malloc and realloc\n");
    __atomic_store_n(&Trusted, 1, __ATOMIC_RELAXED);
  }
  return malloc_usable_size(Block);
}

static struct KinaseChunk *takeFromCache(void) {
  struct KinaseChunk *List = NULL;
  for (int Slot = 0; Slot < CacheSlots && !List; Slot++)
    if (__atomic_load_n(&KinaseChunkCache2[Slot], __ATOMIC_RELAXED))
      List = __atomic_exchange_n(&KinaseChunkCache2[Slot], NULL, __ATOMIC_ACQUIRE);
  return List;
}

static void giveToCache(struct KinaseChunk *List) {
  struct KinaseChunk **Rest = &List;
  for (uint64_t Total = 0; *Rest; Rest = &(*Rest)->Next) {
    Total += (*Rest)->Bytes;
    if (Total > ((*Rest)->TimesIdle++ < MostTimesIdle ? KinaseMostCachedBytes : MostIdleBytes))
      break;
  }
  freeList(*Rest);
  *Rest = NULL;
  for (int Slot = 0; Slot < CacheSlots; Slot++) {
    struct KinaseChunk *Empty = NULL;
    if (__atomic_compare_exchange_n(&KinaseChunkCache2[Slot], &Empty, List, 0, __ATOMIC_RELEASE,
                                    __ATOMIC_RELAXED))
      return;
  }
  freeList(List);
}

RARE __attribute__((noreturn)) static void failForMemory(struct KinaseArena *Arena,
                                                         uint64_t Bytes) {
  if (Arena->Budget)
    Arena->Budget->Exceed(Arena, Bytes);
  if (Arena->Report)
    Arena->Report->PrintEarly(Arena);
  fail("kinase: out of memory for the tape of a gradient\n"
       "  cure: differentiate fewer steps at a time; -mllvm -kinase-tape-report=10 shows what the "
       "tape holds\n");
}

/* A tape is written from end to end, so huge pages waste little and save most of its faults. */
static void askForHugePages(char *Start, uint64_t Bytes) {
  enum { HugePage = 1 << 21 };
  uint64_t Head = -(uintptr_t)Start & (HugePage - 1);
  if (Bytes >= Head + 2 * (uint64_t)HugePage)
    madvise(Start + Head, (Bytes - Head) / HugePage * HugePage, MADV_HUGEPAGE);
}

/* Moves on to the next chunk, which is replaced first if it is too small, or too large for the
 * budget. */
RARE static char *grow(struct KinaseArena *Arena, uint64_t Bytes, uint64_t Alignment) {
  if (!Arena->First)
    Arena->First = takeFromCache();
  struct KinaseChunk **Link = Arena->Current ? &Arena->Current->Next : &Arena->First;
  struct KinaseChunk *Chunk = *Link;
  uint64_t Needed = sizeof *Chunk + Bytes + Alignment, Room = roomIn(Arena->Budget);
  if (Needed < Bytes || (Needed > Room && !isOfWorker(Arena)))
    failForMemory(Arena, Needed);
  if (!Chunk || Chunk->Bytes < Needed || Chunk->Bytes > larger(Needed, Room / 4)) {
    uint64_t Step = Arena->Current ? 2 * Arena->Current->Bytes : SmallestChunk;
    Step = larger(Needed, smaller(Step, smaller(LargestStep, Room / 16)));
    *Link = Chunk ? Chunk->Next : NULL;
    free(Chunk);
    Chunk = malloc(Step);
    if (!Chunk)
      failForMemory(Arena, Needed);
    askForHugePages((char *)Chunk, Step);
    *Chunk = (struct KinaseChunk){*Link, Step, 0};
    *Link = Chunk;
  }
  Chunk->TimesIdle = 0;
  Arena->Current = Chunk;
  Arena->End = (char *)Chunk + Chunk->Bytes;
  if (Arena->Budget)
    Arena->Budget->Charge(Arena, Chunk->Bytes);
  char *Start = (char *)(Chunk + 1);
  return Start + (-(uintptr_t)Start & (Alignment - 1));
}

ALWAYS_INLINE void kinase_arena_open(struct KinaseArena *Arena) {
  Arena->Next = Arena->Initial;
  Arena->End = Arena->Initial + sizeof Arena->Initial;
  Arena->Copies = NULL;
  Arena->Conversation = NULL;
  Arena->First = Arena->Current = NULL;
  Arena->Crew = NULL;
  Arena->Handover = NULL;
  Arena->Columns = NULL;
  Arena->Report = NULL;
  Arena->Budget = NULL;
  Arena->Deferred = Arena->Protected = NULL;
}

/* Blocks are whole words, so `Next` is always aligned to one. */
ALWAYS_INLINE void *kinase_arena_allocate(struct KinaseArena *Arena, uint64_t Bytes,
                                          uint64_t Alignment) {
  uint64_t Rounded = Bytes + (-Bytes & 7);
  uint64_t Gap = Alignment > 8 ? -(uintptr_t)Arena->Next & (Alignment - 1) : 0;
  char *Block = Arena->Next + Gap;
  if (__builtin_expect(Rounded + Gap > (uint64_t)(Arena->End - Arena->Next), 0))
    Block = grow(Arena, Rounded, Alignment);
  Arena->Next = Block + Rounded;
  return Block;
}

uint64_t kinase_arena_size(const struct KinaseArena *Arena) {
  if (!Arena->Current)
    return (uint64_t)(Arena->Next - Arena->Initial);
  uint64_t Bytes = sizeof Arena->Initial + (uint64_t)(Arena->Next - (char *)Arena->Current);
  for (const struct KinaseChunk *Chunk = Arena->First; Chunk != Arena->Current; Chunk = Chunk->Next)
    Bytes += Chunk->Bytes;
  return Bytes;
}

RARE static int isRefused(struct KinaseArena *Arena, uint64_t Bytes) {
  uint64_t Held = 0;
  struct KinaseChunk *First = Arena && Arena->Current ? Arena->First : NULL;
  for (struct KinaseChunk *Chunk = First; Chunk; Chunk = Chunk->Next)
    Held += Chunk->Bytes;
  if (Held >= Bytes)
    return 0;
  void *volatile Trial = malloc(Bytes);
  int Refused = !Trial;
  free(Trial);
  return Refused;
}

ALWAYS_INLINE int kinase_arena_refuses(struct KinaseArena *Arena, uint64_t Bytes) {
  return __builtin_expect(Bytes >= KinaseSmallestRefused, 0) && isRefused(Arena, Bytes);
}

void kinase_arena_defer(struct KinaseArena *Arena, KinaseRelease Release, void *Block,
                        uint64_t Second, uint64_t Third) {
  struct KinaseDeferred **List = Release ? &Arena->Deferred : &Arena->Protected;
  struct KinaseDeferred *Entry = kinase_arena_allocate(Arena, sizeof *Entry, sizeof(void *));
  *Entry = (struct KinaseDeferred){*List, Release, Block, Second, Third};
  *List = Entry;
}

/* Copies the memory that is in use to `Copy` or back, if that is given. Returns its size. */
static uint64_t copyArena(struct KinaseArena *Arena, char *Copy, int Back) {
  char *Start = Arena->Initial;
  uint64_t Bytes = sizeof Arena->Initial, Total = 0;
  for (struct KinaseChunk *Chunk = NULL;; Bytes = Chunk->Bytes - sizeof *Chunk) {
    Bytes = Chunk == Arena->Current ? (uint64_t)(Arena->Next - Start) : Bytes;
    if (Copy)
      memcpy(Back ? Start : Copy + Total, Back ? Copy + Total : Start, Bytes);
    Total += Bytes;
    if (Chunk == Arena->Current)
      break;
    Chunk = Chunk ? Chunk->Next : Arena->First;
    Start = (char *)(Chunk + 1);
  }
  for (int Index = 0; Arena->Crew && Index < Arena->Crew->Count; Index++) {
    struct KinaseArena *Member = Arena->Crew->Members[Index];
    /* A member's first chunk would be forgotten if it came after the copy. */
    if (!Member->Current)
      Member->Next = grow(Member, 0, 1);
    Total += copyArena(Member, Copy ? Copy + Total : NULL, Back);
  }
  return Total;
}

void *kinase_arena_save(struct KinaseArena *Arena, int Wanted) {
  if (!Wanted)
    return NULL;
  char *Copy = malloc(copyArena(Arena, NULL, 0) + 1);
  if (!Copy)
    fail("kinase: out of memory for the copy of a tape\n  cure: record fewer steps at a time\n");
  copyArena(Arena, Copy, 0);
  return Copy;
}

void kinase_arena_restore(struct KinaseArena *Arena, void *Copy) {
  if (Copy)
    copyArena(Arena, Copy, 1);
  free(Copy);
}

static void releaseBlocks(struct KinaseArena *Arena) {
  if (Arena->Handover)
    Arena->Handover->Check(Arena);
  for (struct KinaseDeferred *Entry = Arena->Deferred; Entry; Entry = Entry->Next)
    if (!*LINK_TO(Arena->Protected, Block, Entry->Block))
      Entry->Release(Entry->Block, Entry->Second, Entry->Third);
  for (struct KinaseChunk *Chunk = NULL; Arena->Budget && Chunk != Arena->Current;) {
    Chunk = Chunk ? Chunk->Next : Arena->First;
    __atomic_fetch_sub(&Arena->Budget->Spent, Chunk->Bytes, __ATOMIC_RELAXED);
  }
}

/* Closes the arena and opens it again, with the same chunks and the same budget. */
void kinase_arena_clear(struct KinaseArena *Arena) {
  struct KinaseChunk *Chunks = Arena->First;
  struct KinaseBudget *Budget = Arena->Budget;
  releaseBlocks(Arena);
  kinase_arena_open(Arena);
  Arena->First = Chunks;
  Arena->Budget = Budget;
}

OUT_OF_LINE static void releaseAll(struct KinaseArena *Arena) {
  releaseBlocks(Arena);
  if (Arena->First)
    giveToCache(Arena->First);
}

ALWAYS_INLINE void kinase_arena_close(struct KinaseArena *Arena) {
  if (Arena->Deferred || Arena->First)
    releaseAll(Arena);
}
