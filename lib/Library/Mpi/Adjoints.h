/* Messages between two ranks in reverse mode. Each message of floats has one adjoint, of the same
 * length, that goes the other way.
 *
 * Where a receive was completed, its adjoint is sent without blocking. Where a send was started,
 * its adjoint is waited for. A rank thus waits only for what came causally later in the forward
 * sweep, which can't form a cycle.
 *
 * The messages of one channel are matched in the order in which their sends and their receives were
 * started, and their adjoints travel in the opposite order. Requests and threads may reverse them
 * in yet another. So a receiver holds an adjoint back until that of each later message has gone,
 * and a sender asks for those of the later ones first. */
#ifndef KINASE_LIBRARY_MPI_ADJOINTS_H
#define KINASE_LIBRARY_MPI_ADJOINTS_H

#include "Collectives.h"
#include "Tangents.h"

/* The frame of a call that starts sends or completes requests. */
typedef struct {
  Conversation *Own;
  Message *Sent, *Completed;
  Collective *Finished;
} Event;

/* The forward sweep. These functions are called under the lock. */

static Event *eventOf(Conversation *Own, Call *C) {
  if (!C->Frame) {
    Event *New = C->Frame = record(C, sizeof *New);
    New->Own = Own;
    Own->Calls++;
  }
  return C->Frame;
}

/* Null if the buffer has no adjoint. */
static Message *noteMessage(Conversation *Own, const Call *C, const Buffer *B) {
  const Layout *Each = layoutOfMessage(C, B);
  if (!Each)
    return NULL;
  Message *M = record(C, sizeof *M);
  M->Shadow = shadowOf(C, B, Each);
  M->Shadow.Marked = marksOf(Own, C);
  M->In = namedCircleOf(Own, C);
  M->Older = Own->Latest;
  M->Serial = M->Older ? M->Older->Serial + 1 : 0;
  return Own->Latest = M;
}

static void noteSend(Conversation *Own, Call *C) {
  Message *M = noteMessage(Own, C, &C->Sent);
  if (!M)
    return;
  M->On = channelOf(M->In->Comm, M->In->Name, (int)C->Sent.Peer, (int)C->Sent.Tag);
  notePeer(Own, C, M);
  Event *E = eventOf(Own, C);
  M->Next = E->Sent;
  E->Sent = M;
  if (isPacked(M->Shadow.Each))
    Own->Mistyped = C->Mistyped;
}

static Message *noteReceive(Conversation *Own, const Call *C) {
  Message *M = noteMessage(Own, C, &C->Received);
  if (M) {
    M->IsReceived = true;
    M->In->PendingReceives++;
  }
  return M;
}

static void notePending(Conversation *Own, Message *M) {
  M->Next = Own->Pending;
  Own->Pending = M;
}

/* This comes before a wait, after which another thread may get the same handle. */
static Message *takePending(Conversation *Own, Handle Request) {
  Message **Place = LINK_TO(Own->Pending, Request, Request), *M = *Place;
  if (M)
    *Place = M->Next;
  return M;
}

static void noteCompletion(Conversation *Own, Call *C, Message *M, const Status *Outcome) {
  M->In->PendingReceives--;
  M->Shadow.Bytes = bytesIn(Outcome);
  if (!flatFormOf(M->Shadow).Count)
    return;
  Event *E = eventOf(Own, C);
  M->On = channelOf(M->In->Comm, M->In->Name, Outcome->Source, Outcome->Tag);
  notePeer(Own, C, M);
  M->Next = E->Completed;
  E->Completed = M;
}

/* The routines. A message is started under the lock, so that the order of the notes is that of the
 * matches. A thread must not wait there, so in a team blocking calls are taken apart. */

static int startSend(const Call *C, Handle *Request) {
  Starter *Start = C->Kind == SynchronousSend ? MPI_Issend : MPI_Isend;
  return Start(ENVELOPE(&C->Sent), (Handle)C->Comm, Request);
}

static int receiveInTeam(Conversation *Own, const Call *C, bool HasAdjoint, Status *Outcome) {
  Handle Request, Comm = (Handle)C->Comm;
  int Error = HasAdjoint ? MPI_Irecv(ENVELOPE(&C->Received), Comm, &Request) : 0;
  unlock(&Own->Lock);
  if (!Error)
    Error = HasAdjoint ? MPI_Wait(&Request, Outcome) : receive(C, &C->Received, Outcome);
  lock(&Own->Lock);
  return Error;
}

int kinase_mpi_send_forward(Call *C) {
  bool IsApart = isInTeam(C) && !C->Handles && C->Kind != BufferedSend;
  Handle Request;
  Conversation *Own = enter(C);
  noteSend(Own, C);
  expectOutputs(C);
  int Error = IsApart ? startSend(C, &Request) : ONCE(C, NULL, send(C, &C->Sent));
  leave(Own);
  return IsApart && !Error ? MPI_Wait(&Request, IGNORED) : Error;
}

int kinase_mpi_receive_forward(Call *C) {
  expectOutputs(C);
  expectBuffer(C, &C->Received);
  Status Spare, *Outcome = statusOr(C, &Spare);
  Conversation *Own = enter(C);
  Message *M = noteReceive(Own, C);
  int Error = isInTeam(C) ? receiveInTeam(Own, C, M, Outcome)
                          : ONCE(C, Outcome, receive(C, &C->Received, Outcome));
  deliverBuffer(C, &C->Received, bytesIn(Outcome));
  if (M)
    noteCompletion(Own, C, M, Outcome);
  leave(Own);
  return Error;
}

int kinase_mpi_exchange_forward(Call *C) {
  bool Replaces = resolveInPlace(C);
  expectOutputs(C);
  expectBuffer(C, &C->Received);
  Status Spare, *Outcome = statusOr(C, &Spare);
  Handle Request;
  Conversation *Own = enter(C);
  noteSend(Own, C);
  Parcel *Copy = Replaces && !isReplay(C) ? wrap(C, &C->Sent) : NULL;
  Message *M = noteReceive(Own, C);
  int Error = isInTeam(C) ? startSend(C, &Request)
                          : ONCE(C, Outcome, exchange(C, &C->Sent, &C->Received, Outcome));
  if (isInTeam(C) && !Error)
    Error = receiveInTeam(Own, C, M, Outcome);
  deliverBuffer(C, &C->Received, bytesIn(Outcome));
  if (M)
    noteCompletion(Own, C, M, Outcome);
  leave(Own);
  if (isInTeam(C) && !Error)
    Error = MPI_Wait(&Request, IGNORED);
  free(Copy);
  return Error;
}

/* The call gets a reverse, so that a receive which is never completed shows. */
static void noteStartedReceive(Conversation *Own, Call *C, Handle Request) {
  noteArrival(Own, C, Request);
  Message *M = noteReceive(Own, C);
  if (!M)
    return;
  M->Request = Request;
  notePending(Own, M);
  Own->Unmatched = C->Unmatched;
  eventOf(Own, C);
}

/* MPI_Irecv. */
int kinase_mpi_post_forward(Call *C) {
  Conversation *Own = enter(C);
  expectOutputs(C);
  expectBuffer(C, &C->Received);
  int Error = ONCE(C, NULL, receive(C, &C->Received, NULL));
  noteStartedReceive(Own, C, *(Handle *)C->Handles);
  leave(Own);
  return Error;
}

/* The reverse sweep. */

static Parcel *createAdjoint(const Message *M) {
  Flat Form = flatFormOf(M->Shadow);
  return createParcel(Form.Count * Form.Width);
}

static Flat contentsOf(Parcel *Adjoint, const Message *M) {
  Flat Contents = flatFormOf(M->Shadow);
  Contents.Data = Adjoint->Data;
  return Contents;
}

static void answer(Message *M, Starter *Start, Handle *Request) {
  const Link *To = &ADJOINTS.Links[M->On.Peer];
  Flat P = contentsOf(M->Adjoint, M);
  Start(P.Data, countOf(P), typeOf(P), To->Peer, M->On.Tag, To->Comm, Request);
  M->IsAnswered = true;
}

static bool isDue(const Message *M) { return !M->After || M->After->IsAnswered; }

static void reverseReceive(Conversation *Own, Message *M) {
  Parcel *Adjoint = createAdjoint(M);
  move(Take, M->Shadow, contentsOf(Adjoint, M));
  lock(&Own->Lock);
  for (M->Adjoint = Adjoint; M && M->Adjoint && isDue(M); M = M->Before) {
    answer(M, MPI_Isend, &M->Adjoint->Request);
    enqueue(&wholeOf(Own)->Adjoints, M->Adjoint);
  }
  unlock(&Own->Lock);
}

static void reverseSend(Conversation *Own, Message *M) {
  lock(&Own->Lock);
  Message *Due = M;
  while (!isDue(Due))
    Due = Due->After;
  for (; !M->IsAnswered; Due = Due->Before) {
    Due->Adjoint = createAdjoint(Due);
    answer(Due, MPI_Irecv, &Due->Request);
  }
  unlock(&Own->Lock);
  Status Outcome;
  MPI_Wait(&M->Request, &Outcome);
  kinase_fail_if(isPacked(M->Shadow.Each) &&
                     bytesIn(&Outcome) != M->Shadow.Bytes * sizeof(MarkedByte),
                 Own->Mistyped);
  move(Add, M->Shadow, contentsOf(M->Adjoint, M));
  free(M->Adjoint);
}

void kinase_mpi_message_reverse(Event *E) {
  if (!E)
    return;
  beginReverse(E->Own);
  for (Collective *X = E->Finished; X; X = X->Next)
    reverseCompletion(X);
  for (Message *M = E->Completed; M; M = M->Next)
    reverseReceive(E->Own, M);
  for (Message *M = E->Sent; M; M = M->Next)
    reverseSend(E->Own, M);
  endReverse(E->Own);
}

#endif
