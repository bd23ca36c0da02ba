/* What TeamRuntime.c and Plans.c have in common. */
#ifndef KINASE_LIBRARY_THREADS_MEMBERS_H
#define KINASE_LIBRARY_THREADS_MEMBERS_H

#include "Settings.h"
#include "TeamRuntime.h"
#include "Tickets.h"

struct Phase {
  const struct Phase *Earlier;
  int Count;
  struct KinaseRange Ranges[];
};

struct Team {
  struct KinaseCrew *Crew;
  int Capacity, Size, Sites, TakesTurns, Turn;
  /* The settings that the reverse sweep has found, and puts back. */
  struct Settings Old;
  uint64_t LastTicket;
  /* For each thread, its last phase. */
  const struct Phase *Phases[];
};

struct Buffer {
  void *Start;
  uint64_t Bytes;
};

struct Member {
  struct KinaseMemberHead Head;
  struct Team *Team;
  int Index;
  /* For each thread, the phase that is being reversed. */
  const struct Phase **Phases;
  struct Buffer ForRanges, ForPlans, ForPhases, ForCopies;
  struct KinaseCrew Crew;
};

/* The bytes are not kept when the buffer grows. */
static inline void *reserve(struct Member *Self, struct Buffer *Buffer, uint64_t Bytes) {
  if (Bytes > Buffer->Bytes) {
    Buffer->Bytes = Bytes > 2 * Buffer->Bytes ? Bytes : 2 * Buffer->Bytes;
    Buffer->Start = kinase_arena_allocate(&Self->Head.Arena, Buffer->Bytes, CacheLine);
  }
  return Buffer->Start;
}

static inline void clearRanges(struct Member *Self) {
  for (int Site = 0; Site < Self->Team->Sites; Site++)
    Self->Head.Ranges[Site] =
        (struct KinaseRange){.Low = INT64_MAX, .High = INT64_MIN, .Site = Site};
}

#endif
