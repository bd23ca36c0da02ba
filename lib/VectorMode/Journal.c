/* The run-time support of rehearsals: a journal of the bytes that a function writes, with what they
 * held before. See Rehearsal.h. */
#include "../Target/RuntimeHelpers.h"

enum { LineBytes = 64, FewestBuckets = 8 };

struct Line {
  struct Line *Next;
  char *Start;
  /* A bit for each byte that has been written. */
  uint64_t Written;
  char Old[LineBytes];
};

/* One that the rehearsal has allocated. */
struct Block {
  struct Block *Next;
  char *Start;
  uint64_t Bytes;
};

struct Journal {
  struct KinaseArena *Arena;
  /* The frames of the rehearsal lie below this. */
  const char *StackTop;
  /* A hash table. */
  struct Line **Buckets;
  uint64_t BucketCount, LineCount;
  struct Block *Blocks;
};

static _Thread_local struct Journal *Current;

static struct Line **bucketOf(const struct Journal *J, const char *Start) {
  return &J->Buckets[((uintptr_t)Start / LineBytes * UINT64_C(0x9E3779B97F4A7C15) >> 32) &
                     (J->BucketCount - 1)];
}

static void insert(struct Journal *J, struct Line *L) {
  L->Next = *bucketOf(J, L->Start);
  *bucketOf(J, L->Start) = L;
}

static void rehash(struct Journal *J, uint64_t Count) {
  struct Line **Old = J->Buckets;
  uint64_t OldCount = J->BucketCount, Bytes = Count * sizeof(void *);
  J->Buckets = (struct Line **)memset(kinase_arena_allocate(J->Arena, Bytes, 1), 0, Bytes);
  J->BucketCount = Count;
  for (uint64_t Index = 0; Index < OldCount; Index++)
    for (struct Line *L = Old[Index], *Next; L; L = Next) {
      Next = L->Next;
      insert(J, L);
    }
}

static struct Line *findLine(const struct Journal *J, const char *Start) {
  return *LINK_TO(*bucketOf(J, Start), Start, Start);
}

static struct Line *addLine(struct Journal *J, char *Start) {
  if (J->LineCount++ == J->BucketCount)
    rehash(J, 4 * J->BucketCount);
  struct Line *L = kinase_arena_allocate(J->Arena, sizeof *L, 1);
  L->Start = Start;
  L->Written = 0;
  insert(J, L);
  return L;
}

/* Loops over the lines that some bytes touch. */
#define EACH_LINE(Line, Start, Bytes)                                                              \
  for (char *(Line) = (Start) - (uintptr_t)(Start) % LineBytes;                                    \
       (Bytes) && (Line) < (Start) + (Bytes); (Line) += LineBytes)

static uint64_t maskOf(const char *Line, const char *Start, uint64_t Bytes) {
  ptrdiff_t Before = Start - Line, After = Line + LineBytes - (Start + Bytes);
  return UINT64_MAX << (Before > 0 ? Before : 0) & UINT64_MAX >> (After > 0 ? After : 0);
}

static void copyMasked(char *To, const char *From, uint64_t Mask) {
  if (Mask == UINT64_MAX)
    memcpy(To, From, LineBytes);
  else
    for (; Mask; Mask &= Mask - 1)
      To[__builtin_ctzll(Mask)] = From[__builtin_ctzll(Mask)];
}

struct Journal *kinase_journal_open(struct KinaseArena *Arena, const char *StackTop) {
  Current = kinase_arena_allocate(Arena, sizeof *Current, 1);
  *Current = (struct Journal){.Arena = Arena, .StackTop = StackTop};
  rehash(Current, FewestBuckets);
  return Current;
}

/* Comes before each write. */
OUT_OF_LINE void kinase_journal_save(char *Start, uint64_t Bytes) {
  struct Journal *J = Current;
  if (Start < J->StackTop && Start >= (char *)__builtin_frame_address(0))
    return;
  EACH_LINE(At, Start, Bytes) {
    struct Line *L = findLine(J, At);
    L = L ? L : addLine(J, At);
    uint64_t New = maskOf(At, Start, Bytes) & ~L->Written;
    copyMasked(L->Old, At, New);
    L->Written |= New;
  }
}

void kinase_journal_allocated(char *Start, uint64_t Bytes) {
  struct Block *New = kinase_arena_allocate(Current->Arena, sizeof *New, 1);
  *New = (struct Block){Current->Blocks, Start, Bytes};
  Current->Blocks = New;
}

void kinase_journal_release(char *Start, const char *IfNotOwn) {
  if (!Start)
    return;
  struct Block **Link = LINK_TO(Current->Blocks, Start, Start);
  kinase_fail_if(!*Link, IfNotOwn);
  EACH_LINE(At, Start, (*Link)->Bytes) {
    struct Line *L = findLine(Current, At);
    if (L)
      L->Written &= ~maskOf(At, Start, (*Link)->Bytes);
  }
  *Link = (*Link)->Next;
}

/* Puts the old contents back. */
void kinase_journal_rewind(const struct Journal *J) {
  for (uint64_t Index = 0; Index < J->BucketCount; Index++)
    for (struct Line *L = J->Buckets[Index]; L; L = L->Next)
      copyMasked(L->Start, L->Old, L->Written);
}

/* Takes the present contents as the old ones. */
void kinase_journal_refresh(const struct Journal *J) {
  for (uint64_t Index = 0; Index < J->BucketCount; Index++)
    for (struct Line *L = J->Buckets[Index]; L; L = L->Next)
      copyMasked(L->Old, L->Start, L->Written);
}
