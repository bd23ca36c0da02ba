/* The run-time support of gradients of parallel regions.
 *
 * Members. Each thread of a team has an arena, which serves all regions of the request.
 *
 * Tickets, in Tickets.h, say in what order threads go on.
 *
 * Plans, in Plans.c, say how a thread adds to shared shadows.
 *
 * Turns. If some additions can't be atomic, one thread at a time runs its reverse sweep. */
#include "Members.h"

/* libomp's interface for compilers. */
struct Location {
  int32_t Reserved, Flags, Reserved2, Length;
  const char *Source;
};
typedef void Task(int32_t *, int32_t *, void *);
/* NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming) */
int32_t __kmpc_global_thread_num(const struct Location *);
void __kmpc_push_num_threads(const struct Location *, int32_t, int32_t);
void __kmpc_fork_call(const struct Location *, int32_t, Task *, ...);
void __kmpc_barrier(const struct Location *, int32_t);
int omp_get_max_threads(void);
/* NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming) */

static const struct Location Nowhere = {0, 2, 0, 22, ";unknown;unknown;0;0;;"};

/* Locks. */

#define FOR_ALL_MODULES __attribute__((weak, visibility("hidden")))

/* For atomic accesses. The derivative of a derivative may take it twice. */
FOR_ALL_MODULES int KinaseAtomicLock;
static _Thread_local int TimesLocked;

OUT_OF_LINE void kinase_team_lock(void) {
  if (TimesLocked++ == 0)
    lock(&KinaseAtomicLock);
}

OUT_OF_LINE void kinase_team_unlock(void) {
  if (--TimesLocked == 0)
    unlock(&KinaseAtomicLock);
}

/* The writes to the places of each bucket, and how many of them this thread has seen. See Note
 * [Stale exchanges] in Lowering/Atomics.h. */
enum { Buckets = 61 };
FOR_ALL_MODULES uint32_t KinaseAtomicWrites[Buckets];
FOR_ALL_MODULES _Thread_local uint32_t KinaseAtomicWritesSeen[Buckets];

OUT_OF_LINE void kinase_team_stamp(const void *Place, int Wrote) {
  unsigned Bucket = (uintptr_t)Place % Buckets;
  KinaseAtomicWritesSeen[Bucket] = KinaseAtomicWrites[Bucket] += Wrote;
}

OUT_OF_LINE int kinase_team_is_current(const void *Place) {
  unsigned Bucket = (uintptr_t)Place % Buckets;
  return KinaseAtomicWritesSeen[Bucket] == KinaseAtomicWrites[Bucket];
}

/* Teams. */

void kinase_team_fork(int Threads, Task *Each, void *Arguments) {
  if (Threads > 0)
    __kmpc_push_num_threads(&Nowhere, __kmpc_global_thread_num(&Nowhere), Threads);
  __kmpc_fork_call(&Nowhere, 1, Each, Arguments);
}

void kinase_team_barrier(void) { __kmpc_barrier(&Nowhere, __kmpc_global_thread_num(&Nowhere)); }

int kinase_team_capacity(int Threads) { return Threads > 0 ? Threads : omp_get_max_threads(); }

static void dismiss(void *Member, uint64_t Second, uint64_t Third) {
  (void)Second, (void)Third;
  kinase_arena_close(Member);
}

static struct KinaseArena *recruit(struct KinaseArena *Arena, int Index) {
  struct Member *New = kinase_arena_allocate(Arena, sizeof *New, _Alignof(struct Member));
  openFor(Arena, &New->Head.Arena, &New->Crew);
  New->Index = Index;
  New->ForRanges = New->ForPlans = New->ForPhases = New->ForCopies = (struct Buffer){0};
  kinase_arena_defer(Arena, dismiss, New, 0, 0);
  return &New->Head.Arena;
}

OUT_OF_LINE struct Team *kinase_team_open(struct KinaseArena *Arena, int Capacity, int Sites,
                                          int TakesTurns) {
  struct KinaseCrew *Crew = crewOf(Arena);
  uint64_t Pointers = Capacity * sizeof(void *);
  if (Crew->Count < Capacity) {
    struct KinaseArena **Members = (struct KinaseArena **)kinase_arena_allocate(Arena, Pointers, 1);
    for (int Index = 0; Index < Capacity; Index++)
      Members[Index] = Index < Crew->Count ? Crew->Members[Index] : recruit(Arena, Index);
    Crew->Members = Members;
    Crew->Count = Capacity;
  }
  struct Team *Team = kinase_arena_allocate(Arena, sizeof *Team + Pointers, 1);
  *Team =
      (struct Team){.Crew = Crew, .Capacity = Capacity, .Sites = Sites, .TakesTurns = TakesTurns};
  return Team;
}

OUT_OF_LINE struct Member *kinase_team_enter(struct Team *Team) {
  int Index = omp_get_thread_num();
  kinase_fail_if(Index >= Team->Capacity, "kinase: a team has more threads than were asked for\n");
  if (Index == 0)
    Team->Size = omp_get_num_threads();
  struct Member *Self = (struct Member *)Team->Crew->Members[Index];
  Self->Team = Team;
  Self->Head.Ranges = reserve(Self, &Self->ForRanges, Team->Sites * sizeof(struct KinaseRange));
  clearRanges(Self);
  Team->Phases[Index] = NULL;
  return Self;
}

void kinase_team_join(struct Team *Team) {
  Team->LastTicket = __atomic_load_n(Team->Crew->Clock, __ATOMIC_RELAXED);
}

/* Prepares for the reverse sweep, and returns the number of threads that it needs. */
OUT_OF_LINE int kinase_team_rewind(struct Team *Team) {
  if (Team->Crew->Clock == &Team->Crew->OwnClock && !Team->Crew->HasSpawned)
    Team->Crew->OwnClock = Team->LastTicket;
  Team->Old = allowThreads(Team->Size);
  return Team->Size;
}

OUT_OF_LINE struct Member *kinase_team_reenter(struct Team *Team) {
  expectThreads(Team->Size);
  struct Member *Self = (struct Member *)Team->Crew->Members[omp_get_thread_num()];
  uint64_t Pointers = Team->Size * sizeof(void *);
  Self->Team = Team;
  Self->Head.Plans = reserve(Self, &Self->ForPlans, Team->Sites * sizeof(struct KinasePlan));
  Self->Phases = (const struct Phase **)reserve(Self, &Self->ForPhases, Pointers);
  for (int Index = 0; Index < Team->Size; Index++)
    Self->Phases[Index] = Team->Phases[Index];
  return Self;
}

void kinase_team_close(struct Team *Team) { restoreSettings(Team->Old); }

/* Order. */

uint64_t kinase_team_ticket(struct Member *Self) { return drawTicket(&Self->Crew); }

OUT_OF_LINE void kinase_team_pass(struct Member *Self, uint64_t Ticket) {
  struct Team *Team = Self->Team;
  if (Team->TakesTurns)
    unlock(&Team->Turn);
  passTicket(&Self->Crew, Ticket);
  if (Team->TakesTurns)
    lock(&Team->Turn);
}
