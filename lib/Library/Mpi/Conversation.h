/* What one request has to remember of all its calls to MPI. Its threads share that, under a lock.
 */
#ifndef KINASE_LIBRARY_MPI_CONVERSATION_H
#define KINASE_LIBRARY_MPI_CONVERSATION_H

#include "../../Target/Budget.h"
#include "Channels.h"
#include "Parcels.h"

struct Arrival;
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
  bool IsReversing, HasLinks;
  struct Circle *Circles;
  Message *Latest, *Pending;
  struct Collective *Unfinished;
  const char *Unmatched, *Mistyped;
  Marks Marked;
  Outbox Adjoints;
  /* See Replays.h. That of checkpointed steps has the one of the whole request, and that has a flag
   * for each rank with which they exchange floats. */
  struct KinaseConversation *Whole;
  bool *Peers;
  struct Arrival *Arrivals;
} Conversation;

static struct KinaseBudget *budgetOf(const Call *C) { return arenaOfRequest(C)->Budget; }

/* Zero unless the call is made in a checkpointed step. */
static int modeOf(const Call *C) { return budgetOf(C) ? budgetOf(C)->Mode : 0; }

static void leave(Conversation *Own) { unlock(&Own->Lock); }

/* The conversation of the call's request, or of its checkpointed steps, locked. */
static Conversation *enter(const Call *C) {
  Conversation **Place = &arenaOfRequest(C)->Conversation;
  Conversation *Own = __atomic_load_n(Place, __ATOMIC_ACQUIRE);
  if (!Own) {
    Conversation *New = record(C, sizeof *New);
    if (__atomic_compare_exchange_n(Place, &Own, New, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
      Own = New;
  }
  if (modeOf(C) && !Own->Whole && C->Arena != budgetOf(C)->Root)
    leave(Own->Whole = enter(&(Call){.Arena = budgetOf(C)->Root}));
  lock(&Own->Lock);
  return Own;
}

static Conversation *wholeOf(Conversation *Own) { return Own->Whole ? Own->Whole : Own; }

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

/* Opens the links of all steps at once, by rising ranks. */
static void openLinksOfSteps(Conversation *Whole) {
  for (const Message *M = Whole->Latest; M; M = M->Older)
    if (flatFormOf(M->Shadow).Count)
      Whole->Peers[M->On.Peer] = true;
  for (int Peer = 0, Count = sizeOf(WORLD); Peer < Count; Peer++)
    if (Whole->Peers[Peer])
      openLink(Peer);
  Whole->HasLinks = true;
}

/* Starts the reverse of a call. */
static void beginReverse(Conversation *Own) {
  lock(&Own->Lock);
  kinase_fail_if(Own->Pending || Own->Unfinished, Own->Unmatched);
  if (wholeOf(Own)->Peers && !wholeOf(Own)->HasLinks)
    openLinksOfSteps(wholeOf(Own));
  if (!Own->IsReversing && Own->Latest)
    arrangeMessages(Own);
  Own->IsReversing = true;
  unlock(&Own->Lock);
}

/* The last call waits for all adjoints to have gone. */
static void endReverse(Conversation *Own) {
  lock(&Own->Lock);
  tidy(&wholeOf(Own)->Adjoints, /*WaitsForAll=*/++Own->Reversed == Own->Calls && !Own->Whole);
  unlock(&Own->Lock);
}

#endif
