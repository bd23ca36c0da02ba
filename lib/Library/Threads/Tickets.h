/* The order of the threads of one request, whether they are OpenMP's or not.
 *
 * Where a thread waits for another or lets one go on, it draws a ticket from a counter of the
 * request. The reverse sweep passes the tickets in descending order, which reverses all that the
 * program has ordered. */
#ifndef KINASE_LIBRARY_THREADS_TICKETS_H
#define KINASE_LIBRARY_THREADS_TICKETS_H

#include "../../Target/RuntimeHelpers.h"
#include "../../Target/SpinLock.h"

/* A thread that has ended with a ticket, and whose reverse starts when that is next. */
struct KinaseRetired {
  struct KinaseRetired *Earlier;
  uint64_t Ticket;
  void (*Start)(struct KinaseRetired *);
};

/* Only the arena of the request may have none yet. */
static inline struct KinaseCrew *crewOf(struct KinaseArena *Arena) {
  if (!Arena->Crew) {
    Arena->Crew = kinase_arena_allocate(Arena, sizeof *Arena->Crew, _Alignof(struct KinaseCrew));
    *Arena->Crew = (struct KinaseCrew){.Leader = Arena, .Clock = &Arena->Crew->OwnClock};
  }
  return Arena->Crew;
}

/* Opens the arena of a thread that works for `Arena`. The caller has it closed. */
static inline void openFor(struct KinaseArena *Arena, struct KinaseArena *New,
                           struct KinaseCrew *NewCrew) {
  kinase_arena_open(New);
  New->Protected = Arena->Protected;
  New->Budget = Arena->Budget;
  New->Crew = NewCrew;
  *NewCrew = (struct KinaseCrew){.Leader = Arena->Crew->Leader, .Clock = Arena->Crew->Clock};
}

static inline uint64_t drawTicket(struct KinaseCrew *Crew) {
  return __atomic_fetch_add(Crew->Clock, 1, __ATOMIC_SEQ_CST);
}

static inline void passTicket(struct KinaseCrew *Crew, uint64_t Ticket) {
  for (unsigned Tries = 0; __atomic_load_n(Crew->Clock, __ATOMIC_ACQUIRE) != Ticket + 1;)
    relax(&Tries);
  struct KinaseRetired **Last = &Crew->Leader->Crew->Retired, *Next = *Last;
  int IsNext = Next && Next->Ticket + 1 == Ticket;
  if (IsNext)
    *Last = Next->Earlier;
  __atomic_store_n(Crew->Clock, Ticket, __ATOMIC_RELEASE);
  if (IsNext)
    Next->Start(Next);
}

#endif
