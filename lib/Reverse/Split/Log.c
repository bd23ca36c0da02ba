/* The run-time support of logs, for the steps that log more than a few values: calls to BLAS and
 * parallel regions. Each leaves a *note* in the annex, and logs its address. */
#include "Log.h"

#include "../../Library/Threads/Settings.h"
#include "../../Target/RuntimeHelpers.h"
#include "../../Target/SpinLock.h"

/* The annex. Each block starts with the link to the next. */

static void *allocate(uint64_t Bytes) {
  void *Block = malloc(Bytes);
  kinase_fail_if(!Block,
                 "kinase: out of memory for a tape\n  cure: record fewer steps at a time\n");
  return Block;
}

static void *attach(void **Annex, void *Block) {
  *(void **)Block = __atomic_exchange_n(Annex, Block, __ATOMIC_RELAXED);
  return Block;
}

void kinase_log_release(void *Annex) { freeList(Annex); }

/* Calls. The note has a copy of each operand that is read, as it was before the call. */

struct CallNote {
  void *Link;
  struct KinaseOperand Copies[];
};

static uint64_t wholeWords(uint64_t Bytes) { return Bytes + (-Bytes & 7); }

static bool isUnchanged(const struct KinaseOperand *Now, const struct KinaseOperand *Before) {
  return Before->Start && Before->Bytes == Now->Bytes &&
         !memcmp(Before->Start, Now->Start, Now->Bytes);
}

/* Shares the copies of the last note of the same call where it can. Overwrites `Operands`. */
struct CallNote *kinase_log_call(struct KinaseLog *Log, const struct CallNote *Last,
                                 struct KinaseOperand *Operands, uint64_t Count) {
  uint64_t Head = sizeof(struct CallNote) + Count * sizeof *Operands, Bytes = Head;
  for (struct KinaseOperand *X = Operands; X < Operands + Count; X++) {
    X->IsRead &= X->Start != NULL;
    if (X->IsRead && Last && isUnchanged(X, &Last->Copies[X - Operands]))
      *X = (struct KinaseOperand){Last->Copies[X - Operands].Start, X->Bytes, false};
    else if (X->IsRead)
      Bytes += wholeWords(X->Bytes);
    else
      X->Start = NULL;
  }
  struct CallNote *Note = attach(Log->Annex, allocate(Bytes));
  char *Next = (char *)Note + Head;
  for (uint64_t I = 0; I < Count; I++) {
    struct KinaseOperand *Copy = memcpy(&Note->Copies[I], &Operands[I], sizeof *Copy);
    if (!Copy->IsRead)
      continue;
    memset(Next + Copy->Bytes, 0, -Copy->Bytes & 7);
    Copy->Start = memcpy(Next, Copy->Start, Copy->Bytes);
    Next += wholeWords(Copy->Bytes);
  }
  return Note;
}

const void *kinase_log_input(const struct CallNote *Note, uint64_t Index) {
  return Note->Copies[Index].Start;
}

/* A tape may be used again, so a call that is replayed writes to memory of its own. */
void *kinase_log_output(const struct CallNote *Note, uint64_t Index, struct KinaseArena *Arena,
                        uint64_t Room) {
  const struct KinaseOperand *Copy = &Note->Copies[Index];
  void *Own = kinase_arena_allocate(Arena, Room * Copy->Bytes, CacheLine);
  return Copy->Start ? memcpy(Own, Copy->Start, Copy->Bytes) : Own;
}

/* Regions. Each thread writes a log of its own. Where it may have met another, it logs a ticket. */

struct TeamNote {
  void *Link;
  void **Annex;
  /* Nested teams draw from the outermost one's. */
  uint64_t *Clock, OwnClock;
  int Capacity, Size;
  const char *Logs[];
};

struct TeamNote *kinase_log_team(struct KinaseLog *Log, int Capacity) {
  struct TeamNote *Team = allocate(sizeof *Team + Capacity * sizeof(void *));
  *Team = (struct TeamNote){.Annex = Log->Annex,
                            .Clock = Log->Clock ? Log->Clock : &Team->OwnClock,
                            .Capacity = Capacity};
  return attach(Log->Annex, Team);
}

void kinase_log_enter(struct TeamNote *Team, struct KinaseLog *Own, uint64_t Bytes) {
  kinase_fail_if(omp_get_num_threads() > Team->Capacity,
                 "kinase: a team has more threads than were asked for\n");
  if (omp_get_thread_num() == 0)
    Team->Size = omp_get_num_threads();
  *Own = (struct KinaseLog){allocate(Bytes), Bytes, Team->Annex, Team->Clock};
}

void kinase_log_leave(struct TeamNote *Team, struct KinaseLog *Own) {
  Team->Logs[omp_get_thread_num()] = (char *)attach(Team->Annex, Own->Bytes) + sizeof(void *);
}

uint64_t kinase_log_ticket(struct KinaseLog *Own) {
  return __atomic_fetch_add(Own->Clock, 1, __ATOMIC_SEQ_CST);
}

/* The replay of a region. Its threads pass their tickets in the order in which they drew them. */

struct Playback {
  const struct TeamNote *Team;
  uint64_t *Clock, OwnClock;
  struct Settings Old;
};
_Static_assert(sizeof(struct Playback) == KinaseWordsOfPlayback * sizeof(uint64_t), "");

/* Returns the number of threads. */
int kinase_log_start(struct Playback *Run, const struct TeamNote *Team,
                     const struct Playback *Outer) {
  *Run =
      (struct Playback){Team, Outer ? Outer->Clock : &Run->OwnClock, 0, allowThreads(Team->Size)};
  return Team->Size;
}

const char *kinase_log_of_thread(const struct Playback *Run) {
  expectThreads(Run->Team->Size);
  return Run->Team->Logs[omp_get_thread_num()];
}

void kinase_log_pass(struct Playback *Run, uint64_t Ticket) {
  for (unsigned Tries = 0; __atomic_load_n(Run->Clock, __ATOMIC_ACQUIRE) != Ticket;)
    relax(&Tries);
  __atomic_store_n(Run->Clock, Ticket + 1, __ATOMIC_RELEASE);
}

void kinase_log_finish(const struct Playback *Run) { restoreSettings(Run->Old); }
