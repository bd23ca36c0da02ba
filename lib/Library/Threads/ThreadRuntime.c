/* The run-time support of derivatives of threads that are started one by one.
 *
 * Watching. A thread that runs a derivative is listed until it is joined, so that a request can
 * tell whether it leaves one behind.
 *
 * Reversal. The last thing that a thread does in the forward sweep is to draw a ticket. Whoever
 * passes the ticket after that one starts a new thread for its reverse, so the two sweeps have as
 * many threads at a time, and it does not matter how the program has learnt of a thread's end. */
#define _GNU_SOURCE
#include "../Tickets.h"

#include <pthread.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#define OUT_OF_LINE __attribute__((noinline))

typedef void Task(void *Arguments);

static const char CannotStart[] =
    "kinase: a derivative can't start a thread\n"
    "  cure: start fewer threads at a time, or check the attributes that they are given\n";

/* Watching. */

struct Watch {
  struct Watch *Next;
  /* The parent is the thread that has started this one, or the heir of that if it has ended. */
  pthread_t Handle, Parent;
  const char *IfUnjoined;
  int HasEnded, IsLeftToUs;
};

static struct Watch *Watched;
static int WatchLock;
static _Thread_local const char *IfNextUnjoined;
static _Thread_local void *Returned;

struct Start {
  Task *Run;
  struct Watch *Own;
  char Arguments[];
};

static void *run(void *Given) {
  struct Start *Start = Given;
  Start->Run(Start->Arguments);
  if (Start->Own) {
    lock(&WatchLock);
    for (struct Watch *W = Watched; W; W = W->Next)
      if (W->Parent == Start->Own->Handle)
        W->Parent = Start->Own->Parent;
    Start->Own->HasEnded = 1;
    unlock(&WatchLock);
  }
  free(Start);
  return Returned;
}

/* Needs the lock. */
static void unwatch(struct Watch *Joined) {
  struct Watch **Link = &Watched;
  while (*Link != Joined)
    Link = &(*Link)->Next;
  *Link = Joined->Next;
  free(Joined);
}

static struct Watch *findWatch(pthread_t Handle) {
  lock(&WatchLock);
  struct Watch *W = Watched;
  while (W && W->Handle != Handle)
    W = W->Next;
  unlock(&WatchLock);
  return W;
}

OUT_OF_LINE int kinase_thread_join(pthread_t Handle, void **Value) {
  struct Watch *W = findWatch(Handle);
  int Error = pthread_join(Handle, Value);
  if (W && !Error) {
    lock(&WatchLock);
    unwatch(W);
    unlock(&WatchLock);
  }
  return Error;
}

/* Joins this thread's children that the program won't, or just those that have ended. */
static void reap(int All) {
  for (;;) {
    lock(&WatchLock);
    struct Watch *W = Watched;
    while (W && !(W->IsLeftToUs && W->Parent == pthread_self() && (All || W->HasEnded)))
      W = W->Next;
    unlock(&WatchLock);
    if (!W || kinase_thread_join(W->Handle, NULL))
      return;
  }
}

OUT_OF_LINE void kinase_thread_join_later(pthread_t Handle) {
  struct Watch *W = findWatch(Handle);
  if (!W) {
    pthread_detach(Handle);
    return;
  }
  lock(&WatchLock);
  W->IsLeftToUs = 1;
  unlock(&WatchLock);
  reap(0);
}

OUT_OF_LINE void kinase_thread_expect_joined(void) {
  reap(1);
  lock(&WatchLock);
  for (struct Watch *W = Watched; W; W = W->Next)
    kinase_fail_if(W->Parent == pthread_self(), W->IfUnjoined);
  unlock(&WatchLock);
}

void kinase_thread_watch_next(const char *IfUnjoined) { IfNextUnjoined = IfUnjoined; }

OUT_OF_LINE void kinase_thread_start(Task *Run, const void *Arguments, uint64_t Bytes,
                                     pthread_t *Handle, const pthread_attr_t *Attributes) {
  struct Start *Start = malloc(sizeof *Start + Bytes);
  struct Watch *Own = IfNextUnjoined ? malloc(sizeof *Own) : NULL;
  kinase_fail_if(!Start || (IfNextUnjoined && !Own), CannotStart);
  *Start = (struct Start){Run, Own};
  memcpy(Start->Arguments, Arguments, Bytes);
  if (!Own) {
    kinase_fail_if(pthread_create(Handle, Attributes, run, Start), CannotStart);
    return;
  }
  /* The thread can't end before it is listed. */
  lock(&WatchLock);
  kinase_fail_if(pthread_create(Handle, Attributes, run, Start), CannotStart);
  *Own = (struct Watch){Watched, *Handle, pthread_self(), IfNextUnjoined, 0, 0};
  Watched = Own;
  unlock(&WatchLock);
  IfNextUnjoined = NULL;
}

/* To the analyses, this is where the handle is written. */
void kinase_thread_begin(pthread_t *Handle, const pthread_attr_t *Attributes) {
  (void)Handle, (void)Attributes;
}

void kinase_thread_returns(void *Value) { Returned = Value; }

/* To the analyses, these tell libc++'s futures from other condition variables. */

void kinase_thread_wait_for_future(pthread_cond_t *Condition, pthread_mutex_t *Mutex) {
  pthread_cond_wait(Condition, Mutex);
}

void kinase_thread_wake_future(pthread_cond_t *Condition) { pthread_cond_broadcast(Condition); }

/* Reversal. */

/* Emitted code takes it for its arena. */
struct Thread {
  struct KinaseArena Arena;
  struct KinaseRetired Retired;
  Task *Reverse;
  void *Arguments;
  size_t StackBytes;
  pthread_t Handle;
  int HasStarted;
  struct KinaseCrew Crew;
};

/* An exception may have ended the request. */
static void dismiss(void *Thread, uint64_t Second, uint64_t Third) {
  (void)Second, (void)Third;
  kinase_thread_expect_joined();
  kinase_arena_close(Thread);
}

OUT_OF_LINE struct Thread *kinase_thread_recruit(struct KinaseArena *Arena,
                                                 const pthread_attr_t *Attributes) {
  __atomic_store_n(&crewOf(Arena)->Leader->Crew->HasSpawned, 1, __ATOMIC_RELAXED);
  struct Thread *New = kinase_arena_allocate(Arena, sizeof *New, _Alignof(struct Thread));
  openFor(Arena, &New->Arena, &New->Crew);
  New->StackBytes = New->HasStarted = 0;
  if (Attributes)
    pthread_attr_getstacksize(Attributes, &New->StackBytes);
  kinase_arena_defer(Arena, dismiss, New, 0, 0);
  return New;
}

static void *runReverse(void *Given) {
  struct Thread *Self = Given;
  passTicket(&Self->Crew, Self->Retired.Ticket);
  Self->Reverse(Self->Arguments);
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
  Self->Arguments = memcpy(kinase_arena_allocate(&Self->Arena, Bytes, 1), Arguments, Bytes);
  struct KinaseCrew *All = Self->Crew.Leader->Crew;
  lock(&All->RetiredLock);
  Self->Retired = (struct KinaseRetired){All->Retired, drawTicket(&Self->Crew), startReverse};
  All->Retired = &Self->Retired;
  unlock(&All->RetiredLock);
}

OUT_OF_LINE void kinase_thread_await(struct Thread *T) {
  for (unsigned Tries = 0; !__atomic_load_n(&T->HasStarted, __ATOMIC_ACQUIRE);)
    relax(&Tries);
  pthread_join(T->Handle, NULL);
}

uint64_t kinase_thread_ticket(struct KinaseArena *Arena) { return drawTicket(crewOf(Arena)); }

OUT_OF_LINE void kinase_thread_pass(struct KinaseArena *Arena, uint64_t Ticket) {
  passTicket(Arena->Crew, Ticket);
}
