/* Messages between two ranks in reverse mode. Each message of floats has one adjoint, of the same
 * length, that goes the other way.
 *
 * Where a receive was completed, its adjoint is sent without blocking. Where a send was started,
 * its adjoint is waited for. A rank thus waits only for what came causally later in the forward
 * sweep, which can't form a cycle.
 *
 * The sender meets the adjoints of one channel in the reverse of the order in which it started its
 * sends, and that is the order in which the receives were started. If those were completed in
 * another order, an adjoint is held back until that of each later receive has gone. */
#ifndef KINASE_LIBRARY_MPI_ADJOINTS_H
#define KINASE_LIBRARY_MPI_ADJOINTS_H

#include "Conversation.h"
#include "Tangents.h"

struct Event;

typedef struct Receipt {
  Floats Shadow;
  Handle Comm, Request;
  uint64_t CommName, Serial;
  Channel From;
  /* The call whose reverse sends the adjoint. Null until the receive is complete. */
  struct Event *Sender;
  Parcel *Adjoint;
  /* Links in the order of starting, in the list of the pending or completed, and in `Sender`'s. */
  struct Receipt *Later, *Next, *NextToSend;
} Receipt;

/* The frame of a call that starts a send or completes receives. */
typedef struct Event {
  Conversation *Own;
  uint64_t Serial;
  Receipt *Completed, *ToSend;
  Floats Sent;
  Channel To;
} Event;

static Event *eventOf(Call *C) {
  if (!C->Frame) {
    Event *New = C->Frame = record(C, sizeof *New);
    New->Own = conversationOf(C);
    New->Serial = New->Own->Calls++;
  }
  return C->Frame;
}

static bool hasAdjoint(const Call *C, const Buffer *B) {
  return B->Peer != ProcNull && B->Count > 0 && widthOf(C, B);
}

static void startSend(Call *C) {
  if (!hasAdjoint(C, &C->Sent))
    return;
  Event *E = eventOf(C);
  E->Sent = shadowOf(C, &C->Sent);
  E->To = channelOf((Handle)C->Comm, introduce(E->Own, C), (int)C->Sent.Peer, (int)C->Sent.Tag);
}

static Receipt *startReceive(Call *C) {
  if (!hasAdjoint(C, &C->Received))
    return NULL;
  Conversation *Own = conversationOf(C);
  Receipt *R = record(C, sizeof *R);
  R->Shadow = shadowOf(C, &C->Received);
  R->Comm = (Handle)C->Comm;
  R->CommName = introduce(Own, C);
  if (Own->Latest) {
    R->Serial = Own->Latest->Serial + 1;
    Own->Latest->Later = R;
  }
  return Own->Latest = R;
}

static void complete(Call *C, Receipt *R, const Status *Outcome) {
  int Count = 0;
  if (R)
    MPI_Get_count(Outcome, R->Shadow.Type, &Count);
  if (Count <= 0)
    return;
  Event *E = R->Sender = eventOf(C);
  R->Shadow.Count = Count;
  R->From = channelOf(R->Comm, R->CommName, Outcome->Source, Outcome->Tag);
  R->Next = E->Completed;
  E->Completed = R;
  for (Receipt *Other = R->Later; Other; Other = Other->Later)
    if (Other->Sender && Other->Sender->Serial < R->Sender->Serial &&
        Other->From.Peer == R->From.Peer && Other->From.Tag == R->From.Tag)
      R->Sender = Other->Sender;
  Receipt **Link = &R->Sender->ToSend;
  while (*Link && (*Link)->Serial > R->Serial)
    Link = &(*Link)->NextToSend;
  R->NextToSend = *Link;
  *Link = R;
}

static void completeRequest(Call *C, Handle Request, const Status *Outcome) {
  Receipt **Link = &conversationOf(C)->Pending;
  while (*Link && (*Link)->Request != Request)
    Link = &(*Link)->Next;
  Receipt *R = *Link;
  if (R)
    *Link = R->Next;
  complete(C, R, Outcome);
}

static Status *statusOr(const Call *C, Status *Spare) {
  return C->Status == IGNORED ? Spare : C->Status;
}

int kinase_mpi_send_forward(Call *C) {
  startSend(C);
  return send(C, (Handle)C->Sent.Type);
}

int kinase_mpi_receive_forward(Call *C) {
  Receipt *R = startReceive(C);
  Status Spare, *Outcome = statusOr(C, &Spare);
  int Error = receive(C, (Handle)C->Received.Type, Outcome);
  if (!C->Handles) {
    complete(C, R, Outcome);
  } else if (R) {
    Conversation *Own = conversationOf(C);
    R->Request = *(Handle *)C->Handles;
    R->Next = Own->Pending;
    Own->Pending = R;
    Own->Unmatched = C->Unmatched;
  }
  return Error;
}

int kinase_mpi_exchange_forward(Call *C) {
  startSend(C);
  Receipt *R = startReceive(C);
  Status Spare, *Outcome = statusOr(C, &Spare);
  int Error = exchange(C, (Handle)C->Sent.Type, (Handle)C->Received.Type, Outcome);
  complete(C, R, Outcome);
  return Error;
}

/* MPI_Wait, or MPI_Test. */
int kinase_mpi_wait_forward(Call *C) {
  Handle Request = *(Handle *)C->Handles;
  Status Spare, *Outcome = statusOr(C, &Spare);
  int *IsDone = C->Outcome;
  int Error = IsDone ? MPI_Test(C->Handles, IsDone, Outcome) : MPI_Wait(C->Handles, Outcome);
  if (!IsDone || *IsDone)
    completeRequest(C, Request, Outcome);
  return Error;
}

/* MPI_Waitall, or MPI_Waitany. */
int kinase_mpi_waitall_forward(Call *C) {
  int Count = (int)C->RequestCount, *Which = C->Outcome;
  Status *Spare = allocateZeros(Count * (sizeof(Status) + sizeof(Handle)) + sizeof(Status));
  Status *Outcomes = statusOr(C, Spare);
  Handle *Requests = (Handle *)(Spare + Count + 1);
  for (int I = 0; I < Count; I++)
    Requests[I] = ((Handle *)C->Handles)[I];
  int Error = Which ? MPI_Waitany(Count, C->Handles, Which, Outcomes)
                    : MPI_Waitall(Count, C->Handles, Outcomes);
  for (int I = 0; I < Count; I++)
    if (!Which || I == *Which)
      completeRequest(C, Requests[I], &Outcomes[Which ? 0 : I]);
  free(Spare);
  return Error;
}

/* A receive that is never completed shows here, even if no other call has a reverse. */
int kinase_mpi_start_forward(Call *C) {
  int Error = kinase_mpi_receive_forward(C);
  if (hasAdjoint(C, &C->Received))
    eventOf(C);
  return Error;
}

void kinase_mpi_message_reverse(Event *E) {
  if (!E)
    return;
  beginReverse(E->Own);
  for (Receipt *R = E->Completed; R; R = R->Next) {
    R->Adjoint = allocateZeros(sizeof(Parcel) + R->Shadow.Count * R->Shadow.Width);
    take(R->Shadow, R->Adjoint->Data);
  }
  for (Receipt *R = E->ToSend; R; R = R->NextToSend)
    post(E->Own, R->Adjoint, R->Shadow, R->From);
  if (E->Sent.Count) {
    Floats Adjoint = zerosLike(E->Sent);
    MPI_Recv(Adjoint.Data, (int)Adjoint.Count, Adjoint.Type, E->To.Peer, E->To.Tag, ADJOINTS.Comm,
             IGNORED);
    add(Adjoint.Data, NULL, E->Sent);
    free(Adjoint.Data);
  }
  endReverse(E->Own);
}

#endif
