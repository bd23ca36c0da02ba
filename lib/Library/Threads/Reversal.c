/* The reverse sweep of threads that are started one by one.
 *
 * The last thing that a thread does in the forward sweep is to draw a ticket. Whoever passes the
 * ticket after that one starts a new thread for its reverse. So the two sweeps have as many threads
 * at a time, and it does not matter how the program has learnt of a thread's end.
 *
 * Additions to shared shadows follow OpenMP's plans (see Plans.c). Here a phase ends
 * with the thread, or where that starts or joins another. Two phases can be reversed at the same
 * time only if the intervals of their tickets overlap, so those stand for the phase's team. */
#define _GNU_SOURCE
#include "Starts.h"

void kinase_team_record_phase(struct Member *Self);
void kinase_team_start_phase(struct Member *Self);
void kinase_team_finish_phase(struct Member *Self);

struct Rival {
  const struct Rival *Next;
  const struct Phase *Phase;
};

struct KinaseInterval {
  /* The one that has ended before it, in this thread and in any. */
  struct KinaseInterval *Earlier, *Before;
  uint64_t Start, End;
  const struct Phase *Phase;
  const struct Rival *Rivals;
  int RivalCount;
};

/* Emitted code takes it for its arena. */
struct Thread {
  struct Member Member;
  struct KinaseInterval *Last;
  uint64_t PhaseStart;
  int IsInPhase;
  struct KinaseRetired Retired;
  Task *Reverse;
  void *Arguments;
  size_t StackBytes;
  pthread_t Handle;
  int HasStarted;
};

#define CREATE(Arena, Type) ((Type *)kinase_arena_allocate(Arena, sizeof(Type), _Alignof(Type)))

/* Threads. */

/* An exception may have ended the request. */
static void dismiss(void *Thread, uint64_t Second, uint64_t Third) {
  (void)Second, (void)Third;
  kinase_thread_expect_joined();
  kinase_arena_close(Thread);
}

static struct Thread *createThread(struct KinaseArena *Arena, int Sites) {
  struct Thread *New = CREATE(Arena, struct Thread);
  struct Member *Member = &New->Member;
  memset(&Member->Team, 0, sizeof *New - offsetof(struct Thread, Member.Team));
  openFor(Arena, &Member->Head.Arena, &Member->Crew);
  Member->Team = kinase_arena_allocate(Arena, sizeof(struct Team) + sizeof(void *), 1);
  *Member->Team = (struct Team){.Sites = Sites};
  Member->Team->Phases[0] = NULL;
  Member->Head.Ranges = reserve(Member, &Member->ForRanges, Sites * sizeof(struct KinaseRange));
  Member->Head.Plans = reserve(Member, &Member->ForPlans, Sites * sizeof(struct KinasePlan));
  clearRanges(Member);
  kinase_arena_defer(Arena, dismiss, New, 0, 0);
  return New;
}

/* Gives the request's own thread an arena in which it can note addresses too. */
OUT_OF_LINE struct Thread *kinase_thread_lead(struct KinaseArena *Arena, int Sites) {
  struct KinaseCrew *All = crewOf(Arena);
  All->Sites = Sites;
  All->HasSpawned = 1;
  return createThread(Arena, Sites);
}

OUT_OF_LINE struct Thread *kinase_thread_recruit(struct KinaseArena *Arena,
                                                 const pthread_attr_t *Attributes) {
  struct KinaseCrew *All = crewOf(Arena)->Leader->Crew;
  __atomic_store_n(&All->HasSpawned, 1, __ATOMIC_RELAXED);
  struct Thread *New = createThread(Arena, All->Sites);
  if (All->Sites)
    New->PhaseStart = ((struct Thread *)Arena)->PhaseStart;
  if (Attributes)
    pthread_attr_getstacksize(Attributes, &New->StackBytes);
  return New;
}

/* Tickets and phases. */

uint64_t kinase_thread_ticket(struct KinaseArena *Arena) { return drawTicket(crewOf(Arena)); }

OUT_OF_LINE void kinase_thread_pass(struct KinaseArena *Arena, uint64_t Ticket) {
  passTicket(Arena->Crew, Ticket);
}

static void addRival(struct KinaseArena *Arena, struct KinaseInterval *To,
                     const struct Phase *Phase) {
  struct Rival *New = CREATE(Arena, struct Rival);
  *New = (struct Rival){To->Rivals, Phase};
  To->Rivals = New;
  To->RivalCount++;
}

/* Needs the leader's lock, which keeps the intervals in the order of their ends. */
static uint64_t endPhase(struct Thread *Self, struct KinaseCrew *All) {
  uint64_t Ticket = drawTicket(All);
  if (!All->Sites)
    return Ticket;
  struct KinaseArena *Arena = &Self->Member.Head.Arena;
  kinase_team_record_phase(&Self->Member);
  struct KinaseInterval *New = CREATE(Arena, struct KinaseInterval);
  *New = (struct KinaseInterval){
      Self->Last, All->Intervals, Self->PhaseStart, Ticket, Self->Member.Team->Phases[0], NULL, 0};
  Self->Last = New;
  Self->PhaseStart = Ticket;
  if (!New->Phase->Count)
    return Ticket;
  All->Intervals = New;
  for (struct KinaseInterval *Old = New->Before; Old && Old->End > New->Start; Old = Old->Before) {
    addRival(Arena, New, Old->Phase);
    addRival(Arena, Old, New->Phase);
  }
  return Ticket;
}

OUT_OF_LINE uint64_t kinase_thread_record_phase(struct Thread *Self) {
  struct KinaseCrew *All = Self->Member.Crew.Leader->Crew;
  lock(&All->Lock);
  uint64_t Ticket = endPhase(Self, All);
  unlock(&All->Lock);
  return Ticket;
}

static void leavePhase(struct Thread *Self) {
  if (Self->IsInPhase)
    kinase_team_finish_phase(&Self->Member);
}

OUT_OF_LINE void kinase_thread_pass_phase(struct Thread *Self, uint64_t Ticket) {
  struct Member *Member = &Self->Member;
  leavePhase(Self);
  passTicket(&Member->Crew, Ticket);
  const struct KinaseInterval *Own = Self->Last;
  if (!Own)
    return;
  Self->Last = Own->Earlier;
  Self->IsInPhase = 1;
  int Size = Member->Team->Size = 1 + Own->RivalCount;
  const struct Phase **Next = Member->Phases =
      (const struct Phase **)reserve(Member, &Member->ForPhases, Size * sizeof(void *));
  *Next++ = Own->Phase;
  for (const struct Rival *R = Own->Rivals; R; R = R->Next)
    *Next++ = R->Phase;
  kinase_team_start_phase(Member);
}

/* The reverse of a thread. */

static void *runReverse(void *Given) {
  struct Thread *Self = Given;
  kinase_thread_pass_phase(Self, Self->Retired.Ticket);
  Self->Reverse(Self->Arguments);
  leavePhase(Self);
  return NULL;
}

static void startReverse(struct KinaseRetired *Retired) {
  struct Thread *T = (struct Thread *)((char *)Retired - offsetof(struct Thread, Retired));
  pthread_attr_t Attributes;
  pthread_attr_init(&Attributes);
  if (T->StackBytes)
    pthread_attr_setstacksize(&Attributes, T->StackBytes);
  kinase_fail_if(pthread_create(&T->Handle, &Attributes, runReverse, T), CannotStart);
  pthread_attr_destroy(&Attributes);
  __atomic_store_n(&T->HasStarted, 1, __ATOMIC_RELEASE);
}

OUT_OF_LINE void kinase_thread_retire(Task *Reverse, const void *Arguments, uint64_t Bytes,
                                      struct Thread *Self) {
  Self->Reverse = Reverse;
  Self->Arguments =
      memcpy(kinase_arena_allocate(&Self->Member.Head.Arena, Bytes, 1), Arguments, Bytes);
  struct KinaseCrew *All = Self->Member.Crew.Leader->Crew;
  lock(&All->Lock);
  Self->Retired = (struct KinaseRetired){All->Retired, endPhase(Self, All), startReverse};
  All->Retired = &Self->Retired;
  unlock(&All->Lock);
}

OUT_OF_LINE void kinase_thread_await(struct Thread *T) {
  for (unsigned Tries = 0; !__atomic_load_n(&T->HasStarted, __ATOMIC_ACQUIRE);)
    relax(&Tries);
  pthread_join(T->Handle, NULL);
}
