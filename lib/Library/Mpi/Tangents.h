/* Messages between two ranks in forward mode. Each float travels with its tangent, in the same
 * message, so wildcards, requests and the order of messages all work as they did. */
#ifndef KINASE_LIBRARY_MPI_TANGENTS_H
#define KINASE_LIBRARY_MPI_TANGENTS_H

#include "Parcels.h"

/* Null if a send or a receive moves no floats. */
static const Layout *layoutOfMessage(const Call *C, const Buffer *B) {
  return B->Peer == ProcNull || B->Count <= 0 ? NULL : layoutOf(C, B);
}

/* Frees the datatype that it is given. */
static Handle withExtent(Handle Unsized, intptr_t Extent) {
  Handle Sized;
  MPI_Type_create_resized(Unsized, 0, Extent, &Sized);
  MPI_Type_free(&Unsized);
  return Sized;
}

static Handle pairOf(bool IsWide, intptr_t Distance) {
  Handle Pair;
  MPI_Type_create_hindexed(2, (int[]){1, 1}, (intptr_t[]){0, Distance}, IsWide ? DOUBLE : FLOAT,
                           &Pair);
  return withExtent(Pair, (intptr_t)widthOf(IsWide));
}

static Handle pairsIn(const Layout *L, intptr_t Distance) {
  Handle Pairs[] = {pairOf(false, Distance), pairOf(true, Distance)}, All;
  Handle *Types = (Handle *)allocateZeros(L->Count * sizeof(Handle));
  intptr_t *Offsets = allocateZeros(L->Count * sizeof *Offsets);
  int *Lengths = allocateZeros(L->Count * sizeof *Lengths);
  for (size_t I = 0; I < L->Count; I++) {
    Stretch S = L->Stretches[I];
    Types[I] = S.Width == 1 ? BYTE : Pairs[S.Width == sizeof(double)];
    Offsets[I] = S.Offset;
    Lengths[I] = countOf((Packed){.Count = S.Count});
  }
  MPI_Type_create_struct((int)L->Count, Lengths, Offsets, Types, &All);
  MPI_Type_free(&Pairs[0]);
  MPI_Type_free(&Pairs[1]);
  free(Lengths);
  free(Offsets);
  free((void *)Types);
  return withExtent(All, L->Extent);
}

/* The datatype of the buffer, with each float followed by its tangent. */
static Handle pairUp(const Call *C, const Buffer *B) {
  const Layout *L = layoutOfMessage(C, B);
  if (!L)
    return (Handle)B->Type;
  void *Shadow = B->Shadow ? B->Shadow : kinase_spare_if(true, B == &C->Received);
  intptr_t Distance = (intptr_t)Shadow - (intptr_t)B->Data;
  Handle Paired = isFloatType((Handle)B->Type) ? pairOf(L->Traits & HasDoubles, Distance)
                                               : pairsIn(L, Distance);
  MPI_Type_commit(&Paired);
  return Paired;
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

static int sendBuffered(const Call *C, Handle Paired) {
  Handle Comm = (Handle)C->Comm;
  const Buffer *B = &C->Sent;
  int Room = 0, Bytes = 0;
  MPI_Pack_size((int)B->Count, Paired, Comm, &Room);
  Parcel *P = createParcel(Room);
  MPI_Pack(B->Data, (int)B->Count, Paired, P->Data, Room, &Bytes, Comm);
  int Error = MPI_Isend(P->Data, Bytes, PACKED, (int)B->Peer, (int)B->Tag, Comm, &P->Request);
  Error ? free(P) : keepBuffered(P);
  // The request of MPI_Ibsend is complete at once.
  if (C->Handles)
    MPI_Isend(NULL, 0, BYTE, ProcNull, 0, Comm, C->Handles);
  return Error;
}

int kinase_mpi_send_tangent(Call *C) {
  Handle Pair = pairUp(C, &C->Sent);
  bool HasGrown = Pair != (Handle)C->Sent.Type;
  int Error = HasGrown && C->SendMode == BufferedSend ? sendBuffered(C, Pair) : send(C, Pair);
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

static int askAboutStatus(const Call *C) {
  return ((__typeof(MPI_Get_count) *)C->Routine)(C->Status, (Handle)C->Received.Type, C->Outcome);
}

int kinase_mpi_count_tangent(Call *C) {
  int Error = askAboutStatus(C);
  const Layout *L = layoutOf(C, &C->Received);
  size_t Bytes = bytesIn(C->Status), Each = L ? L->Bytes + L->FloatBytes : 0;
  if (L)
    *(int *)C->Outcome = Bytes % Each ? Undefined : (int)(Bytes / Each);
  return Error;
}

int kinase_mpi_elements_tangent(Call *C) {
  int Error = askAboutStatus(C), *Count = C->Outcome;
  const Layout *L = layoutOf(C, &C->Received);
  kinase_fail_if(L && L->Bytes != L->FloatBytes, C->Unsupported);
  if (L && *Count > 0)
    *Count /= 2;
  return Error;
}

#endif
