/* What one request has to remember of all its calls to MPI. Its threads share that, under a lock.
 */
#ifndef KINASE_LIBRARY_MPI_CONVERSATION_H
#define KINASE_LIBRARY_MPI_CONVERSATION_H

#include "Channels.h"
#include "Parcels.h"

struct Circle;
struct Collective;

/* A send or a receive of floats. */
typedef struct Message {
  View Shadow;
  bool IsReceived, IsAnswered;
  Channel On;
  uint64_t Serial;
  struct Circle *In;
  /* That of the receive while it is pending, and later that of the adjoint of a send. */
  Handle Request;
  Parcel *Adjoint;
  /* Links in the list of all, and in that of the receives that are pending, or of the messages
   * that one call has started or completed. */
  struct Message *Older, *Next;
  /* In the reverse sweep: its neighbours among those that went the same way on its channel. */
  struct Message *Before, *After;
} Message;

typedef struct KinaseConversation {
  int Lock;
  /* The calls that have a reverse, and how many of those have been reversed. */
  uint64_t Calls, Reversed;
  bool IsReversing;
  struct Circle *Circles;
  Message *Latest, *Pending;
  struct Collective *Unfinished;
  const char *Unmatched, *Mistyped;
  Marks Marked;
  Outbox Adjoints;
} Conversation;

/* The conversation of the call's request, locked. */
static Conversation *enter(const Call *C) {
  Conversation **Place = &arenaOfRequest(C)->Conversation;
  Conversation *Own = __atomic_load_n(Place, __ATOMIC_ACQUIRE);
  if (!Own) {
    Conversation *New = record(C, sizeof *New);
    if (__atomic_compare_exchange_n(Place, &Own, New, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
      Own = New;
  }
  lock(&Own->Lock);
  return Own;
}

static void leave(Conversation *Own) { unlock(&Own->Lock); }

/* Packed bytes need marks, which last as long as the tape. */
static Marks *marksOf(Conversation *Own, const Call *C) {
  if (C->PacksFloats && !Own->Marked.Buckets) {
    Own->Marked.Buckets = (MarkPage **)record(C, MarkBuckets * sizeof(void *));
    kinase_arena_defer(C->Arena, freeMarks, (void *)Own->Marked.Buckets, 0, 0);
  }
  return &Own->Marked;
}

static int compareWays(const Message *A, const Message *B) {
  if (A->On.Peer != B->On.Peer)
    return A->On.Peer - B->On.Peer;
  return A->On.Tag != B->On.Tag ? A->On.Tag - B->On.Tag : A->IsReceived - B->IsReceived;
}

static int byWayAndAge(const void *Left, const void *Right) {
  const Message *A = *(Message *const *)Left, *B = *(Message *const *)Right;
  return compareWays(A, B) ? compareWays(A, B) : (A->Serial > B->Serial) - (A->Serial < B->Serial);
}

/* Tells each message its neighbours, and opens the links that the adjoints need. */
static void arrangeMessages(Conversation *Own) {
  size_t Count = 0;
  Message **Sorted = (Message **)allocateZeros((Own->Latest->Serial + 1) * sizeof(void *));
  for (Message *M = Own->Latest; M; M = M->Older)
    if (flatFormOf(M->Shadow).Count)
      Sorted[Count++] = M;
  qsort((void *)Sorted, Count, sizeof(void *), byWayAndAge);
  for (size_t I = 0; I < Count; I++)
    if (I && !compareWays(Sorted[I - 1], Sorted[I])) {
      Sorted[I]->Before = Sorted[I - 1];
      Sorted[I - 1]->After = Sorted[I];
    } else {
      openLink(Sorted[I]->On.Peer);
    }
  free((void *)Sorted);
}

/* Starts the reverse of a call. */
static void beginReverse(Conversation *Own) {
  lock(&Own->Lock);
  kinase_fail_if(Own->Pending || Own->Unfinished, Own->Unmatched);
  if (!Own->IsReversing && Own->Latest)
    arrangeMessages(Own);
  Own->IsReversing = true;
  unlock(&Own->Lock);
}

/* The last call waits for all adjoints to have gone. */
static void endReverse(Conversation *Own) {
  lock(&Own->Lock);
  tidy(&Own->Adjoints, /*WaitsForAll=*/++Own->Reversed == Own->Calls);
  unlock(&Own->Lock);
}

#endif
