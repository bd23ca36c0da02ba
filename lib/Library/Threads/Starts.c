/* How derivatives start and join threads. A thread that runs a derivative is *watched*: it is
 * listed until it is joined, so that a request can tell whether it leaves one behind. */
#define _GNU_SOURCE
#include "Starts.h"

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

static struct Watch *findWatch(pthread_t Handle) {
  lock(&WatchLock);
  struct Watch *W = *LINK_TO(Watched, Handle, Handle);
  unlock(&WatchLock);
  return W;
}

OUT_OF_LINE int kinase_thread_join(pthread_t Handle, void **Value) {
  struct Watch *W = findWatch(Handle);
  int Error = pthread_join(Handle, Value);
  if (W && !Error) {
    lock(&WatchLock);
    struct Watch **Link = &Watched;
    while (*Link != W)
      Link = &(*Link)->Next;
    *Link = W->Next;
    unlock(&WatchLock);
    free(W);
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
