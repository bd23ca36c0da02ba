/* Messages between two ranks in forward mode. Each float travels with its tangent, in the same
 * message, so wildcards, requests and the order of messages all work as they did. */
#ifndef KINASE_LIBRARY_MPI_TANGENTS_H
#define KINASE_LIBRARY_MPI_TANGENTS_H

#include "Parcels.h"
#include "Sequels.h"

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

static Handle pairOf(size_t Width, intptr_t Distance) {
  Handle Pair;
  MPI_Type_create_hindexed(2, (int[]){1, 1}, (intptr_t[]){0, Distance},
                           Width == 1               ? BYTE
                           : Width == sizeof(float) ? FLOAT
                                                    : DOUBLE,
                           &Pair);
  return withExtent(Pair, (intptr_t)Width);
}

static Handle pairsIn(const Layout *L, intptr_t Distance) {
  Handle Pairs[] = {pairOf(sizeof(float), Distance), pairOf(sizeof(double), Distance)}, All;
  Handle *Types = (Handle *)allocateZeros(L->Count * sizeof(Handle));
  intptr_t *Offsets = allocateZeros(L->Count * sizeof *Offsets);
  int *Lengths = allocateZeros(L->Count * sizeof *Lengths);
  for (size_t I = 0; I < L->Count; I++) {
    Stretch S = L->Stretches[I];
    Types[I] = S.Width == 1 ? BYTE : Pairs[S.Width == sizeof(double)];
    Offsets[I] = S.Offset;
    Lengths[I] = countOf((Flat){.Count = S.Count});
  }
  MPI_Type_create_struct((int)L->Count, Lengths, Offsets, Types, &All);
  MPI_Type_free(&Pairs[0]);
  MPI_Type_free(&Pairs[1]);
  free(Lengths);
  free(Offsets);
  free((void *)Types);
  return withExtent(All, L->Extent);
}

/* Packed bytes are each followed by their shadow. One more goes ahead, so that the length is odd,
 * and shows a receiver of another datatype that the message is not for it. */
static Handle pairsOfBytes(const Call *C, const Buffer *B, intptr_t Distance) {
  void *Spare = kinase_spare_if(true, B == &C->Received);
  Handle Types[] = {BYTE, pairOf(1, Distance)}, All;
  MPI_Type_create_struct(2, (int[]){1, (int)B->Count},
                         (intptr_t[]){(intptr_t)Spare - (intptr_t)B->Data, 0}, Types, &All);
  MPI_Type_free(&Types[1]);
  return All;
}

/* The same buffer, with each float followed by its tangent. */
static Buffer pairUp(const Call *C, const Buffer *B) {
  const Layout *L = layoutOfMessage(C, B);
  Buffer Paired = *B;
  if (!L)
    return Paired;
  void *Shadow = B->Shadow ? B->Shadow : kinase_spare_if(true, B == &C->Received);
  intptr_t Distance = (intptr_t)Shadow - (intptr_t)B->Data;
  Handle Type = isPacked(L)                    ? pairsOfBytes(C, B, Distance)
                : isFloatType((Handle)B->Type) ? pairOf(L->Bytes, Distance)
                                               : pairsIn(L, Distance);
  MPI_Type_commit(&Type);
  Paired.Type = (intptr_t)Type;
  Paired.Count = isPacked(L) ? 1 : B->Count;
  return Paired;
}

/* MPI keeps the datatype for as long as a message needs it. */
static void release(const Buffer *B, const Buffer *Paired) {
  if (Paired->Type != B->Type)
    MPI_Type_free(&(Handle){(Handle)Paired->Type});
}

#define ENVELOPE(B) (B)->Data, (int)(B)->Count, (Handle)(B)->Type, (int)(B)->Peer, (int)(B)->Tag

static Status *statusOr(const Call *C, Status *Spare) {
  return C->Status == IGNORED ? Spare : C->Status;
}

static int send(const Call *C, const Buffer *B) {
  if (C->Handles)
    return ((Starter *)C->Routine)(ENVELOPE(B), (Handle)C->Comm, C->Handles);
  return ((Sender *)C->Routine)(ENVELOPE(B), (Handle)C->Comm);
}

static int receive(const Call *C, const Buffer *B, Status *Outcome) {
  if (C->Handles)
    return MPI_Irecv(ENVELOPE(B), (Handle)C->Comm, C->Handles);
  return MPI_Recv(ENVELOPE(B), (Handle)C->Comm, Outcome);
}

static int exchange(const Call *C, const Buffer *Sent, const Buffer *Received, Status *Outcome) {
  return MPI_Sendrecv(ENVELOPE(Sent), ENVELOPE(Received), (Handle)C->Comm, Outcome);
}

/* Makes `B` stand for a copy of what it sends. */
static Parcel *wrap(const Call *C, Buffer *B) {
  int Room = 0, Bytes = 0;
  MPI_Pack_size((int)B->Count, (Handle)B->Type, (Handle)C->Comm, &Room);
  Parcel *P = createParcel(Room);
  MPI_Pack(B->Data, (int)B->Count, (Handle)B->Type, P->Data, Room, &Bytes, (Handle)C->Comm);
  B->Data = P->Data;
  B->Count = Bytes;
  B->Type = (intptr_t)PACKED;
  return P;
}

/* MPI_Sendrecv_replace names one buffer for both ways. Says whether the call is that. */
static bool resolveInPlace(Call *C) {
  if (C->Kind != ReceiveInPlace)
    return false;
  Buffer Envelope = C->Sent;
  C->Sent = C->Received;
  C->Sent.Peer = Envelope.Peer;
  C->Sent.Tag = Envelope.Tag;
  return true;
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

static int sendBuffered(const Call *C, Buffer Paired) {
  Handle Comm = (Handle)C->Comm;
  Parcel *P = wrap(C, &Paired);
  int Error = MPI_Isend(ENVELOPE(&Paired), Comm, &P->Request);
  Error ? free(P) : keepBuffered(P);
  // The request of MPI_Ibsend is complete at once.
  if (C->Handles)
    MPI_Isend(NULL, 0, BYTE, ProcNull, 0, Comm, C->Handles);
  return Error;
}

int kinase_mpi_send_tangent(Call *C) {
  Buffer Paired = pairUp(C, &C->Sent);
  bool HasGrown = Paired.Type != C->Sent.Type;
  int Error = HasGrown && C->Kind == BufferedSend ? sendBuffered(C, Paired) : send(C, &Paired);
  release(&C->Sent, &Paired);
  return Error;
}

/* What shows that a message has come packed, or not, as its receive expects. */
typedef struct {
  /* Null if nothing is checked. */
  const char *Failure;
  bool IsPacked;
  size_t ElementBytes;
} Expectation;

static Expectation expectationOf(const Call *C) {
  if (!C->PacksFloats || C->Received.Peer == ProcNull || C->Received.Count <= 0)
    return (Expectation){0};
  const Layout *L = layoutOf(C, &C->Received);
  int Size = 0;
  MPI_Type_size((Handle)C->Received.Type, &Size);
  return (Expectation){C->Mistyped, isPacked(L), Size + (L ? L->FloatBytes : 0)};
}

static void checkArrival(void *Expected, const Status *Outcome) {
  const Expectation *Of = Expected;
  size_t Bytes = Of->Failure && Of->ElementBytes ? bytesIn(Outcome) : 0;
  bool CamePacked = Bytes % 2 && Bytes % Of->ElementBytes;
  kinase_fail_if(Bytes && CamePacked != Of->IsPacked, Of->Failure);
}

int kinase_mpi_receive_tangent(Call *C) {
  Status Spare, *Outcome = statusOr(C, &Spare);
  Buffer Paired = pairUp(C, &C->Received);
  Expectation Of = expectationOf(C);
  int Error = receive(C, &Paired, Outcome);
  release(&C->Received, &Paired);
  if (!Error && !C->Handles)
    checkArrival(&Of, Outcome);
  else if (!Error && Of.Failure)
    addSequels(createSequel(*(Handle *)C->Handles, checkArrival, &Of, sizeof Of));
  return Error;
}

int kinase_mpi_exchange_tangent(Call *C) {
  bool Replaces = resolveInPlace(C);
  Status Spare, *Outcome = statusOr(C, &Spare);
  Buffer Sent = pairUp(C, &C->Sent), Received = pairUp(C, &C->Received), Leaving = Sent;
  Parcel *Copy = Replaces ? wrap(C, &Leaving) : NULL;
  int Error = exchange(C, &Leaving, &Received, Outcome);
  Expectation Of = expectationOf(C);
  if (!Error)
    checkArrival(&Of, Outcome);
  free(Copy);
  release(&C->Sent, &Sent);
  release(&C->Received, &Received);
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
    *(int *)C->Outcome = Bytes % Each && !isPacked(L) ? Undefined : (int)(Bytes / Each);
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
