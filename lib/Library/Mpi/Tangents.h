/* Messages between two ranks in forward mode. Each float travels with its tangent, in the same
 * message, so wildcards, requests and the order of messages all work as they did. */
#ifndef KINASE_LIBRARY_MPI_TANGENTS_H
#define KINASE_LIBRARY_MPI_TANGENTS_H

#include "Parcels.h"

/* The bytes of each float that a send or a receive moves, or 0 if it moves none. */
static int widthOfMessage(const Call *C, const Buffer *B) {
  return B->Peer == ProcNull || B->Count <= 0 ? 0 : widthOf(C, B);
}

/* A datatype whose elements are a float of the buffer and its tangent. */
static Handle pairUp(const Call *C, const Buffer *B) {
  int Width = widthOfMessage(C, B);
  Handle Pair = (Handle)B->Type, Unsized;
  if (!Width)
    return Pair;
  void *Shadow = B->Shadow ? B->Shadow : kinase_spare_if(true, B == &C->Received);
  intptr_t Offsets[] = {0, (intptr_t)Shadow - (intptr_t)B->Data};
  MPI_Type_create_hindexed(2, (int[]){1, 1}, Offsets, Pair, &Unsized);
  MPI_Type_create_resized(Unsized, 0, Width, &Pair);
  MPI_Type_free(&Unsized);
  MPI_Type_commit(&Pair);
  return Pair;
}

/* MPI keeps the datatype for as long as a message needs it. */
static void release(const Buffer *B, Handle Pair) {
  if (Pair != (Handle)B->Type)
    MPI_Type_free(&Pair);
}

#define ENVELOPE(B, Type) (B).Data, (int)(B).Count, Type, (int)(B).Peer, (int)(B).Tag

static int send(const Call *C, Handle Type) {
  if (C->Handles)
    return ((Starter *)C->Routine)(ENVELOPE(C->Sent, Type), (Handle)C->Comm, C->Handles);
  return ((Sender *)C->Routine)(ENVELOPE(C->Sent, Type), (Handle)C->Comm);
}

static int receive(const Call *C, Handle Type, Status *Outcome) {
  if (C->Handles)
    return MPI_Irecv(ENVELOPE(C->Received, Type), (Handle)C->Comm, C->Handles);
  return MPI_Recv(ENVELOPE(C->Received, Type), (Handle)C->Comm, Outcome);
}

static int exchange(const Call *C, Handle Sent, Handle Received, Status *Outcome) {
  return MPI_Sendrecv(ENVELOPE(C->Sent, Sent), ENVELOPE(C->Received, Received), (Handle)C->Comm,
                      Outcome);
}

/* The buffer that the program has attached has no room for tangents, so buffered sends go as
 * parcels. MPI_Finalize starts by deleting the attributes of MPI_COMM_SELF, and so waits for the
 * last. */
static struct {
  int Lock;
  bool IsAwaited;
  Outbox Box;
} Buffered;

static int declineAttribute(Handle Comm, int Key, void *Extra, void *Old, void *New, int *Copied) {
  return *Copied = 0;
}

static int awaitBuffered(Handle Comm, int Key, void *Box, void *Extra) {
  tidy(Box, /*WaitsForAll=*/true);
  return 0;
}

static void keepBuffered(Parcel *P) {
  lock(&Buffered.Lock);
  if (!Buffered.IsAwaited) {
    int Key;
    MPI_Comm_create_keyval(declineAttribute, awaitBuffered, &Key, NULL);
    MPI_Comm_set_attr(SELF, Key, &Buffered.Box);
    Buffered.IsAwaited = true;
  }
  enqueue(&Buffered.Box, P);
  tidy(&Buffered.Box, /*WaitsForAll=*/false);
  unlock(&Buffered.Lock);
}

static int sendBuffered(const Call *C, size_t Width) {
  Buffer Pairs = C->Sent;
  Parcel *P = createParcel(2 * Width * Pairs.Count);
  for (size_t At = 0; At < Width * Pairs.Count; At += Width) {
    memcpy((char *)P->Data + 2 * At, (char *)Pairs.Data + At, Width);
    if (Pairs.Shadow)
      memcpy((char *)P->Data + 2 * At + Width, (char *)Pairs.Shadow + At, Width);
  }
  Pairs.Data = P->Data;
  Handle Pair, Comm = (Handle)C->Comm;
  MPI_Type_contiguous(2, (Handle)Pairs.Type, &Pair);
  MPI_Type_commit(&Pair);
  int Error = MPI_Isend(ENVELOPE(Pairs, Pair), Comm, &P->Request);
  MPI_Type_free(&Pair);
  Error ? free(P) : keepBuffered(P);
  // The request of MPI_Ibsend is complete at once.
  if (C->Handles)
    MPI_Isend(NULL, 0, (Handle)Pairs.Type, ProcNull, 0, Comm, C->Handles);
  return Error;
}

int kinase_mpi_send_tangent(Call *C) {
  int Width = widthOfMessage(C, &C->Sent);
  if (Width && C->SendMode == BufferedSend)
    return sendBuffered(C, Width);
  Handle Pair = pairUp(C, &C->Sent);
  int Error = send(C, Pair);
  release(&C->Sent, Pair);
  return Error;
}

int kinase_mpi_receive_tangent(Call *C) {
  Handle Pair = pairUp(C, &C->Received);
  int Error = receive(C, Pair, C->Status);
  release(&C->Received, Pair);
  return Error;
}

int kinase_mpi_exchange_tangent(Call *C) {
  Handle Sent = pairUp(C, &C->Sent), Received = pairUp(C, &C->Received);
  int Error = exchange(C, Sent, Received, C->Status);
  release(&C->Sent, Sent);
  release(&C->Received, Received);
  return Error;
}

/* The program is told of the floats without their tangents. */
int kinase_mpi_count_tangent(Call *C) {
  int *Count = C->Outcome;
  int Error = ((__typeof(MPI_Get_count) *)C->Routine)(C->Status, (Handle)C->Received.Type, Count);
  if (widthOf(C, &C->Received) && *Count > 0)
    *Count /= 2;
  return Error;
}

#endif
