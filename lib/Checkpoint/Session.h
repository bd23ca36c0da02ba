/* The data that the parts of the run-time support share. Runtime.c explains the method. */
#ifndef KINASE_CHECKPOINT_SESSION_H
#define KINASE_CHECKPOINT_SESSION_H

#include "../Target/Budget.h"
#include "../Target/Handover.h"
#include "../Target/RuntimeHelpers.h"
#include "Runtime.h"

/* A hash table with chains. An entry starts with a `Link`. */
typedef struct Link {
  struct Link *Next;
  uint64_t Key;
} Link;

typedef struct Buckets {
  /* Threads may still be reading a smaller array, so all are kept. */
  struct Buckets *Smaller;
  uint64_t Shift;
  Link *Heads[];
} Buckets;

typedef struct {
  Buckets *Array;
  uint64_t Count;
} Table;

enum { PageBytes = 4096, MaskWords = PageBytes / 64 };

/* The contents of some bytes of a page. */
typedef struct {
  uint64_t Mask[MaskWords];
  char Data[PageBytes];
} Copy;

/* A page of the program's memory, of which the loop accesses the *tracked* bytes. Values and
 * shadows that share a page have one of these each. */
typedef struct Page {
  Link ByNumber;
  /* One more than the last unit that writes there, or zero. The first is counted from zero. */
  uint64_t End, First;
  /* How many words of `Tracked` have any bit, and how many have all. */
  int TrackedWords, FullWords;
  bool IsListed;
  /* The last word is for unaligned reads, and stays zero. */
  uint64_t Tracked[MaskWords + 1];
  /* Its entry in the newest snapshot that it is known to be in, and the number of that. */
  struct Undo *Newest;
  uint64_t NewestNumber;
  /* Its other image: see `exchange`. */
  Copy *Other;
  struct Page *NextOfKind;
} Page;

/* A page that is written after a snapshot, with what it held then, if that matters. */
typedef struct Undo {
  struct Undo *Next;
  Page *Of;
  Copy *Old;
} Undo;

/* A heap block. Its birth is the key of `BySerial`. */
typedef struct Block {
  Link ByAddress, BySerial;
  uint64_t Bytes, Death;
  enum KinaseBlockKind Kind;
  /* The arena whose tape may name it. Null if it was born in an untaped step. */
  struct KinaseArena *Tape;
  /* The session that has logged its whole life, or null. */
  const struct KinaseSession *LoggedBy;
  /* How it is released: by the program once it is dead, and before that if the request fails. */
  KinaseRelease Release;
  uint64_t Second, Third;
  /* Whether it stands for a block of the arena, and whether the reverse sweep may use it. */
  bool IsOwn, IsLasting;
  bool IsTracked, NeedsClearing;
  /* Its places in the list of a marker's dead blocks, and in that of the young ones. */
  struct Block *Next, *NextYoung, **LinkAsYoung;
  /* The note that Handover.c is to get if it survives the loop. */
  const struct KinaseContents *Contents;
  KinaseRelease HeirsRelease;
} Block;

/* A moment between two steps. It keeps the blocks that were alive then. */
typedef struct Marker {
  struct Marker *Earlier;
  uint64_t Unit, Clock, Cursor;
  Block *Dead;
  /* The rest is for snapshots. */
  uint64_t Number;
  bool IsOfFirstRun;
  Undo *Log;
  struct KinaseOutcome State[];
} Marker;

/* The checkpointed part of one run of a loop. */
typedef struct KinaseSession {
  /* An untaped step uses the first, and a unit that is being reversed the second. */
  struct KinaseArena Scratch, Tape;
  struct KinaseSession *Earlier;
  /* The session of the same loop of which this one reverses a unit, or null. */
  struct KinaseSession *Around;
  struct Request *Of;
  const struct KinaseLoop *Loop;
  struct KinaseArena *Owner;
  Table Pages;
  /* The pages of values and of shadows that may have tracked bytes; and which of the two are in
   * their other image. */
  Page *Lists[2];
  bool IsExchanged[2];
  /* One more than the unit that is running. */
  uint64_t Stamp;
  uint64_t UnitSteps, UnitBytes, Steps;
  /* The snapshots form a stack, with an array beside it. */
  Marker *Top, **Snapshots;
  uint64_t Count, Room, Capacity, Numbers;
  /* The end of the loop; and the end and the start of the unit that is being reversed. */
  Marker *End, *Frontier, *NextFrontier;
  uint64_t Spent, Allowance;
  Block *Young;
  /* The first old contents of each word that Handover.c has to know of. */
  Table Words;
  void (*HandOver)(struct KinaseSession *);
  struct KinaseReplays Counts;
  int Lock;
  struct KinaseOutcome State[];
} Session;

/* All checkpointing of one request. */
typedef struct Request {
  struct KinaseCheckpoints Head;
  struct KinaseBudget *Budget;
  /* The newest session, and the one whose steps are running. */
  Session *Sessions, *Running;
  /* Each birth and death of a block is one tick. */
  uint64_t Clock;
  Table ByAddress, BySerial;
  /* The results of calls with effects, and where the next one is. */
  char *Record;
  uint64_t Cursor, RecordBytes;
  bool IsInEffect;
} Request;

/* Takes memory that counts towards the budget. It is not cleared. */
OUT_OF_LINE static void *take(Session *S, uint64_t Bytes) {
  struct KinaseBudget *Budget = S->Of->Budget;
  void *Start = malloc(Bytes);
  /* Other threads may be logging, so a shortage waits for the end of the unit where it can. */
  if (!Start) {
    Budget->MayThrow &= !S->Scratch.Crew;
    Budget->Exceed(S->Owner, Bytes);
  }
  S->Spent += Bytes;
  __atomic_fetch_add(&Budget->Spent, Bytes, __ATOMIC_RELAXED);
  return Start;
}

static void *takeZeros(Session *S, uint64_t Bytes) { return memset(take(S, Bytes), 0, Bytes); }

OUT_OF_LINE static void giveBack(Session *S, void *Start, uint64_t Bytes) {
  S->Spent -= Start ? Bytes : 0;
  if (Start && S->Of->Budget)
    __atomic_fetch_sub(&S->Of->Budget->Spent, Bytes, __ATOMIC_RELAXED);
  free(Start);
}

static void expectRoom(struct KinaseArena *Arena) {
  if (!roomIn(Arena->Budget))
    Arena->Budget->Exceed(Arena, 0);
}

INLINE Link **headOf(Buckets *Array, uint64_t Key) {
  return &Array->Heads[Key * UINT64_C(0x9E3779B97F4A7C15) >> Array->Shift];
}

static uint64_t bucketsIn(const Table *T) {
  return T->Array ? UINT64_C(1) << (64 - T->Array->Shift) : 0;
}

/* The entry may be removed meanwhile. */
#define FOR_EACH_ENTRY(Entry, T)                                                                   \
  for (uint64_t Bucket = 0; Bucket < bucketsIn(T); Bucket++)                                       \
    for (Link *Entry = (T)->Array->Heads[Bucket], *Later; Entry && (Later = Entry->Next, 1);       \
         Entry = Later)

static void *findEntry(const Table *T, uint64_t Key) {
  return T->Array ? *LINK_TO(*headOf(T->Array, Key), Key, Key) : NULL;
}

static void addToChain(Buckets *Array, Link *Entry) {
  Entry->Next = *headOf(Array, Entry->Key);
  __atomic_store_n(headOf(Array, Entry->Key), Entry, __ATOMIC_RELEASE);
}

OUT_OF_LINE static void addEntry(Table *T, Link *Entry, uint64_t Key) {
  enum { FewestBits = 6, BucketsForEach = 4 };
  if (BucketsForEach * T->Count++ >= bucketsIn(T)) {
    uint64_t Shift = T->Array ? T->Array->Shift - 1 : 64 - FewestBits;
    Buckets *Array = allocateZeros(sizeof *Array + (sizeof(Link *) << (64 - Shift)));
    *Array = (Buckets){T->Array, Shift};
    FOR_EACH_ENTRY (Each, T)
      addToChain(Array, Each);
    __atomic_store_n(&T->Array, Array, __ATOMIC_RELEASE);
  }
  Entry->Key = Key;
  addToChain(T->Array, Entry);
}

OUT_OF_LINE static void removeEntry(Table *T, const Link *Entry) {
  Link **Place = headOf(T->Array, Entry->Key);
  while (*Place != Entry)
    Place = &(*Place)->Next;
  *Place = Entry->Next;
  T->Count--;
}

#endif
