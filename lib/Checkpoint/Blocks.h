/* The heap blocks of a checkpointed loop.
 *
 * A block is known by its *serial*, the tick of the clock at which it is born, which is the same in
 * every replay. A block that was alive at a marker outlives its release, so a snapshot can be
 * restored where it was taken, and a replay that comes to its birth gets the same block, with the
 * adjoints that its shadow has gathered. All other blocks are released when the program says. */
#ifndef KINASE_CHECKPOINT_BLOCKS_H
#define KINASE_CHECKPOINT_BLOCKS_H

#include "Pages.h"

static void *addressOf(const Block *B) {
  return (void *)B->ByAddress.Key; /* NOLINT(performance-no-int-to-ptr) */
}

static void unlinkYoung(Block *B) {
  if (B->LinkAsYoung && (*B->LinkAsYoung = B->NextYoung))
    B->NextYoung->LinkAsYoung = B->LinkAsYoung;
  B->LinkAsYoung = NULL;
}

OUT_OF_LINE static void dropRecord(Request *R, Block *B) {
  unlinkYoung(B);
  removeEntry(&R->ByAddress, &B->ByAddress);
  if (B->BySerial.Key)
    removeEntry(&R->BySerial, &B->BySerial);
  free(B);
}

/* A block that was born out of sight has the serial zero. One that died so has left its record. */
OUT_OF_LINE static Block *addRecord(Request *R, void *Start, uint64_t Serial) {
  Block *Stale = findEntry(&R->ByAddress, (uintptr_t)Start);
  if (Stale)
    dropRecord(R, Stale);
  Block *B = allocateZeros(sizeof *B);
  addEntry(&R->ByAddress, &B->ByAddress, (uintptr_t)Start);
  if (Serial)
    addEntry(&R->BySerial, &B->BySerial, Serial);
  return B;
}

/* Ticks the clock, and finds the block that was born at this tick in an earlier run. */
static Block *findEarlierLife(Request *R) {
  char *Entry = findEntry(&R->BySerial, ++R->Clock);
  return Entry ? (Block *)(Entry - offsetof(Block, BySerial)) : NULL;
}

static bool isState(const Block *B) { return B->Kind <= KinaseShadows; }

/* Sees to a block that has just been born, perhaps not for the first time. It stays *young* if the
 * next marker has something to do for it, as most blocks are dead by then. */
OUT_OF_LINE static void welcome(Request *R, Block *B) {
  Session *S = R->Running;
  if (!(R->Budget->Mode & KinaseUntaped))
    return;
  if (R->Budget->Logging && isState(B)) {
    track(S, addressOf(B), B->Bytes, B->Kind == KinaseShadows, Birth);
    B->IsTracked = true;
    B->LoggedBy = S;
  } else if (B->NeedsClearing || (isState(B) && B->LoggedBy != S)) {
    if ((B->NextYoung = S->Young))
      S->Young->LinkAsYoung = &B->NextYoung;
    B->LinkAsYoung = &S->Young;
    S->Young = B;
  }
}

static void raiseYoung(Session *S, enum Tracking How) {
  for (Block *B = NULL; (B = S->Young); unlinkYoung(B)) {
    if (B->NeedsClearing)
      memset(addressOf(B), 0, B->Bytes);
    B->NeedsClearing = false;
    if (B->Kind == KinaseShadows || (isState(B) && How == AdoptAndCopy)) {
      track(S, addressOf(B), B->Bytes, B->Kind == KinaseShadows, How);
      B->IsTracked = true;
    }
  }
}

static bool wasAliveAt(const Block *B, const Marker *M) {
  return M && B->BySerial.Key <= M->Clock && M->Clock < B->Death;
}

/* The first marker of a session at which a dead block was alive, or null. */
static Marker *findMarker(const Session *S, const Block *B) {
  if (wasAliveAt(B, S->End))
    return S->End;
  uint64_t Low = 0;
  for (uint64_t High = S->Count; Low < High;)
    if (S->Snapshots[(Low + High) / 2]->Clock < B->BySerial.Key)
      Low = (Low + High) / 2 + 1;
    else
      High = (Low + High) / 2;
  Marker *Candidates[] = {Low < S->Count ? S->Snapshots[Low] : NULL, S->NextFrontier, S->Frontier};
  for (int Index = 0; Index < 3; Index++)
    if (wasAliveAt(B, Candidates[Index]))
      return Candidates[Index];
  return NULL;
}

static void freeBlock(void *Start, uint64_t Second, uint64_t Third) {
  (void)Second, (void)Third;
  free(Start);
}

/* `Tape` is the arena to wait for if the reverse sweep may use the block, or null. */
static void release(Request *R, Block *B, struct KinaseArena *Tape) {
  KinaseRelease Release = B->IsOwn ? freeBlock : B->Release;
  if (Release && Tape && B->IsLasting)
    kinase_arena_defer(Tape, Release, addressOf(B), B->Second, B->Third);
  else if (Release)
    Release(addressOf(B), B->Second, B->Third);
  dropRecord(R, B);
}

static void count(Session *S, int64_t Bytes) {
  S->Spent += Bytes;
  S->Of->Budget->Spent += Bytes;
}

/* Gives a dead block to a marker that needs it, or else releases it. */
OUT_OF_LINE static void bury(Request *R, Block *B) {
  for (Session *S = R->Sessions; S && !(S->End && S->End->Clock < B->BySerial.Key);
       S = S->Earlier) {
    Marker *Keeper = findMarker(S, B);
    if (Keeper) {
      B->Next = Keeper->Dead;
      Keeper->Dead = B;
      count(S, (int64_t)B->Bytes);
      return;
    }
  }
  if (B->IsTracked && R->Running)
    track(R->Running, addressOf(B), B->Bytes, B->Kind == KinaseShadows, Forget);
  release(R, B, B->Tape);
}

/* For a marker that the session no longer has. */
OUT_OF_LINE static void dropMarker(Session *S, Marker *Old) {
  for (Block *B = NULL; (B = Old->Dead);) {
    Old->Dead = B->Next;
    count(S, -(int64_t)B->Bytes);
    bury(S->Of, B);
  }
  giveBack(S, Old, sizeof *Old + S->Loop->StateBytes);
}

/* A word of a shadow, as Handover.c is to know it. */
typedef struct {
  Link ByAddress;
  char *Old;
  uint64_t Primal;
  int WasRead;
} OldWord;

static void forgetWords(Session *S, const char *Start, uint64_t Bytes) {
  for (uint64_t At = 0; S->Words.Count && At < Bytes; At += sizeof(void *)) {
    OldWord *Word = findEntry(&S->Words, (uintptr_t)Start + At);
    if (Word)
      removeEntry(&S->Words, &Word->ByAddress);
    giveBack(S, Word, sizeof *Word);
  }
}

/* A block of the arena that has no record needs none. */
OUT_OF_LINE static void die(Request *R, void *Start, KinaseRelease Release, uint64_t Second,
                            uint64_t Third, bool IsLasting) {
  Block *B = findEntry(&R->ByAddress, (uintptr_t)Start);
  R->Clock++;
  if (!B && Release) {
    B = addRecord(R, Start, 0);
    B->Tape = R->Budget->Root;
  }
  if (!B || B->Death)
    return;
  B->Death = R->Clock;
  B->Release = Release;
  B->Second = Second;
  B->Third = Third;
  B->IsLasting |= IsLasting;
  unlinkYoung(B);
  if (R->Budget->Logging && B->Kind == KinaseShadows && B->LoggedBy == R->Running &&
      (!B->Contents || B->Contents->HasPointers))
    forgetWords(R->Running, Start, B->Bytes);
  bury(R, B);
}

#endif
