/* Collectives are linear, once the argmin of a minimum or maximum is known. So the tangent is the
 * same collective on the flattened shadows, and the adjoint is its transpose. They need no
 * communicator of their own, as collectives are matched by their order alone.
 *
 * Those of a non-blocking collective do not block either. Its tangent starts with it, and is waited
 * for with it. Its transpose starts at the reverse of the wait, and is waited for at that of the
 * start. But ranks may wait in different orders, so a transpose is held back until those of all
 * later collectives on its communicator have started. */
#ifndef KINASE_LIBRARY_MPI_COLLECTIVES_H
#define KINASE_LIBRARY_MPI_COLLECTIVES_H

#include "Blocks.h"
#include "Contests.h"
#include "Replays.h"
#include "Sessions.h"

/* A collective on this rank, with MPI_IN_PLACE resolved. It is the frame too. */
typedef struct Collective {
  enum MpiCollective K;
  Handle Comm;
  int Root;
  /* That of a derivative in a bundle. */
  size_t Width;
  /* The shadows. They may overlap. */
  Blocks Input, Output;
  /* For a minimum or maximum: one for each element of the input. */
  Rival *Argmins;
  size_t RivalCount;
  /* The derivatives that are on their way. */
  Bundle From, To;

  /* The program's request, and that of the contest or of the derivatives. */
  bool IsNonblocking;
  Handle Key, Request;
  /* In the list of those that are not complete, or of those that one call has completed. */
  struct Collective *Next;

  /* In reverse mode. The neighbours are on the same communicator. */
  Conversation *Own;
  struct Collective *Earlier, *Later;
  bool HasAdjoint, IsIssued;
} Collective;

static int callPrimal(const Call *C) {
  return perform(C->Kind, &C->Sent, &C->Received, (Handle)C->Op, (int)C->Root, (Handle)C->Comm,
                 C->Handles);
}

static Buffer bufferOf(Bundle X) {
  return (Buffer){.Data = X.All.Data,
                  .Count = X.Lengths[0],
                  .Type = (intptr_t)typeOf(X.All),
                  .Counts = X.Lengths,
                  .Displacements = X.Starts};
}

static Handle *placeOfOwnRequest(Collective *X) { return X->IsNonblocking ? &X->Request : NULL; }

/* Reductions sum. The root's output of a broadcast is its input. */
static void transfer(Collective *X, enum MpiCollective K) {
  Buffer Sent = bufferOf(X->From), Received = bufferOf(X->To);
  if (K == Bcast)
    memcpy(X->To.All.Data, X->From.All.Data, X->From.All.Count * X->Width);
  if (K == Reduce)
    Received.Count = Sent.Count;
  perform(K, &Sent, &Received, SUM, X->Root, X->Comm, placeOfOwnRequest(X));
}

static void resolveBuffers(Call *C, Collective *X) {
  int Rank = rankIn(X->Comm), Size = sizeOf(X->Comm), Sent = Kinds[X->K].Sent,
      Received = Kinds[X->K].Received;
  bool Sends = !(Sent & AtRootOnly) || Rank == X->Root,
       Receives = !(Received & AtRootOnly) || Rank == X->Root;
  if (X->K == ReduceScatterv)
    C->Received.Count = C->Sent.Counts[Rank];
  if (hasOneDatatype(X->K)) {
    C->Sent.Count = C->Received.Count;
    C->Sent.Type = C->Received.Type;
  }
  if (Receives && C->Received.Data != IN_PLACE)
    X->Output = blocksOf(C, &C->Received, Received & PerRank ? Size : 1);
  Buffer InPlaceOfSent = C->Received;
  InPlaceOfSent.Counts = C->Sent.Counts;
  if (Sent == PerRank && Received == One && C->Sent.Data == IN_PLACE)
    X->Input = blocksOf(C, &InPlaceOfSent, Size);
  else if (Sends && (X->K == Bcast || C->Sent.Data == IN_PLACE))
    X->Input = Sent == One && (Received & PerRank) ? onlyBlock(X->Output, Rank) : X->Output;
  else if (Sends)
    X->Input = blocksOf(C, &C->Sent, Sent & PerRank ? Size : 1);
  // The root of a scatter in place still gets its own block, and drops it.
  if (Receives && C->Received.Data == IN_PLACE) {
    X->Output = onlyBlock(X->Input, Rank);
    X->Output.Shadow.Data = NULL;
  }
  if (X->K == Exscan && Rank == 0)
    X->Output.Shadow.Data = NULL;
}

static bool mayHoldFloats(const Buffer *B) {
  Handle Type = (Handle)B->Type;
  return !isIntegerType(Type) && (B->Shadow || !(isTextType(Type) || Type == BYTE));
}

/* False if the call carries no derivative. */
static bool describe(Call *C, Collective *X) {
  enum MpiCollective K = C->Kind;
  *X = (Collective){
      .K = K, .Comm = (Handle)C->Comm, .Root = (int)C->Root, .IsNonblocking = C->Handles != NULL};
  if (isIntercommunicator(X->Comm)) {
    kinase_fail_if(mayHoldFloats(&C->Received) || (!hasOneDatatype(K) && mayHoldFloats(&C->Sent)),
                   C->Unsupported);
    return false;
  }
  resolveBuffers(C, X);
  const Blocks *Any = X->Input.Count ? &X->Input : &X->Output;
  if (!Any->Count)
    return false;
  X->Width = widthOf(Any->Shadow.Each);
  kinase_fail_if(X->Output.Count && isPacked(X->Output.Shadow.Each) != isPacked(Any->Shadow.Each),
                 C->Mistyped);
  return isUneven(K) || Any->Shadow.Bytes;
}

/* How many elements of this rank a minimum or maximum compares. Zero for other collectives. */
static size_t countRivals(const Call *C, const Collective *X) {
  Handle Op = (Handle)C->Op, Type = (Handle)C->Received.Type;
  if (X->K == Bcast || !hasOneDatatype(X->K) || Op == SUM)
    return 0;
  bool HasArgmin = isPairType(Type) ? Op == MINLOC || Op == MAXLOC
                                    : isFloatType(Type) && (Op == MIN || Op == MAX);
  kinase_fail_if(!HasArgmin || isScan(X->K), C->Unsupported);
  size_t Count = 0;
  for (int I = 0; I < X->Input.Count; I++)
    Count += flatFormOf(blockAt(X->Input, I)).Count;
  return Count;
}

/* Forward mode. */

/* The inputs are read before the program's own collective, which may overwrite them. */
static void startTangent(const Call *C, Collective *X) {
  X->From = createBundle(X->Input, X->Width);
  X->To = createBundle(X->Output, X->Width);
  moveBlocks(Read, X->Input, X->From);
  if (!(X->RivalCount = countRivals(C, X))) {
    transfer(X, X->K);
    return;
  }
  X->Argmins = allocateZeros(X->RivalCount * sizeof(Rival));
  enterRivals(C, X->Input.Shadow.Each, X->Argmins, X->RivalCount);
  for (size_t I = 0; I < X->RivalCount; I++)
    X->Argmins[I].Tangent = floatAt(X->From.All.Data, isWide(X->From.All), I);
  holdContest(X->Argmins, X->RivalCount, X->Comm, placeOfOwnRequest(X));
}

static void finishTangent(Collective *X) {
  if (X->IsNonblocking)
    MPI_Wait(&X->Request, IGNORED);
  const Rival *Own = X->Argmins;
  for (int Rank = Own && Kinds[X->K].Sent == PerRank ? rankIn(X->Comm) : 0; Rank--;)
    Own += X->From.Lengths[Rank];
  for (size_t I = 0; Own && I < X->To.All.Count; I++)
    setFloat(X->To.All.Data, isWide(X->To.All), I, Own[I].Tangent);
  moveBlocks(Assign, X->Output, X->To);
  freeBundle(X->From);
  freeBundle(X->To);
  free(X->Argmins);
}

/* The program may free its datatype before the collective is complete. */
static void finishKeptTangent(void *Kept, const Status *Outcome) {
  Collective *X = Kept;
  finishTangent(X);
  if (X->Output.Count && X->Output.Shadow.Each->References)
    releaseLayout((void *)X->Output.Shadow.Each, 0, 0);
}

int kinase_mpi_collective_tangent(Call *C) {
  Collective X;
  if (!describe(C, &X))
    return callPrimal(C);
  startTangent(C, &X);
  int Error = callPrimal(C);
  if (!X.IsNonblocking) {
    finishTangent(&X);
    return Error;
  }
  if (X.Output.Count && X.Output.Shadow.Each->References)
    retainLayout(X.Output.Shadow.Each);
  const Session *In = currentSession();
  Sequel *Rest = createSequel(*(Handle *)C->Handles, finishKeptTangent, &X, sizeof X);
  Rest->Session = In ? In->Serial : 0;
  Rest->Unmatched = C->Unmatched;
  addSequels(Rest);
  return Error;
}

/* The forward sweep. */

static void noteCollective(const Call *C, Collective *X) {
  Conversation *Own = X->Own = enter(C);
  Own->Calls++;
  Circle *In = circleForReverse(Own, C);
  X->Comm = In->Comm;
  X->Input.Shadow.Marked = X->Output.Shadow.Marked = marksOf(Own, C);
  if ((X->Earlier = In->Latest))
    X->Earlier->Later = X;
  In->Latest = X;
  if (X->IsNonblocking) {
    X->Key = *(Handle *)C->Handles;
    X->Next = Own->Unfinished;
    Own->Unfinished = X;
    Own->Unmatched = C->Unmatched;
    countPending(C, 1);
  }
  leave(Own);
}

static int callPrimalOnce(const Call *C) {
  Buffer Output = outputOf(C);
  expectBuffer(C, &Output);
  int Error = ONCE(C, NULL, callPrimal(C));
  deliverBuffer(C, &Output, SIZE_MAX);
  return Error;
}

int kinase_mpi_collective_forward(Call *C) {
  Collective Described;
  if (!describe(C, &Described))
    return callPrimalOnce(C);
  Collective *X = C->Frame = memcpy(record(C, sizeof *X), &Described, sizeof *X);
  if ((X->RivalCount = countRivals(C, X))) {
    X->Argmins = record(C, X->RivalCount * sizeof(Rival));
    if (!isReplay(C)) {
      enterRivals(C, X->Input.Shadow.Each, X->Argmins, X->RivalCount);
      holdContest(X->Argmins, X->RivalCount, X->Comm, placeOfOwnRequest(X));
    }
    for (size_t I = 0; I < X->RivalCount; I++)
      deliver(C, &X->Argmins[I].Rank, sizeof(int), KinaseLocalOutput);
  }
  int Error = callPrimalOnce(C);
  noteCollective(C, X);
  return Error;
}

static void awaitContests(Collective *List) {
  for (Collective *X = List; X; X = X->Next)
    if (X->Argmins)
      MPI_Wait(&X->Request, IGNORED);
}

/* The reverse sweep. */

/* A scan's result depends on all ranks before it, so its adjoint goes to each of those. Frees the
 * bundle that it is given. */
static Bundle spreadToLowerRanks(const Collective *X, Bundle Own) {
  Blocks ForEach = {X->Output.Shadow, sizeOf(X->Comm), NULL, NULL};
  Bundle All = createBundle(ForEach, X->Width);
  size_t Bytes = Own.All.Count * X->Width;
  for (int Rank = rankIn(X->Comm) + (X->K == Scan); Rank--;)
    memcpy((char *)All.All.Data + Rank * Bytes, Own.All.Data, Bytes);
  freeBundle(Own);
  return All;
}

/* MPI can't sum packed bytes, so their owner gets each rank's adjoint, and adds it itself. */
static bool sumsPackedBytes(const Collective *X) {
  return X->Width == sizeof(MarkedByte) && hasOneDatatype(Kinds[X->K].Transpose);
}

static void issueTranspose(Collective *X) {
  enum MpiCollective K = Kinds[X->K].Transpose;
  Blocks Receiving = X->Input;
  if (sumsPackedBytes(X)) {
    K = X->K == Bcast ? Gather : X->K == Allgather ? Alltoall : Alltoallv;
    Receiving.Count *= sizeOf(X->Comm);
  }
  X->To = createBundle(Receiving, X->Width);
  transfer(X, K);
}

/* Starts the transposes that were held back for no other. */
static void issueDue(Collective *X) {
  for (; X && X->HasAdjoint && !X->IsIssued && (!X->Later || X->Later->IsIssued); X = X->Earlier) {
    issueTranspose(X);
    X->IsIssued = true;
  }
}

static void takeAdjoint(Collective *X) {
  X->From = createBundle(X->Output, X->Width);
  moveBlocks(Take, X->Output, X->From);
  if (isScan(X->K))
    X->From = spreadToLowerRanks(X, X->From);
}

static void reverseCompletion(Collective *X) {
  takeAdjoint(X);
  lock(&X->Own->Lock);
  X->HasAdjoint = true;
  issueDue(X);
  unlock(&X->Own->Lock);
}

static void reverseBlocking(Collective *X) {
  takeAdjoint(X);
  issueTranspose(X);
  lock(&X->Own->Lock);
  X->IsIssued = true;
  issueDue(X->Earlier);
  unlock(&X->Own->Lock);
}

static void addAdjoint(const Collective *X) {
  Bundle Each = X->To;
  for (size_t I = 0, Rank = X->Argmins ? rankIn(X->Comm) : 0; I < X->RivalCount; I++)
    if (X->Argmins[I].Rank != (int)Rank)
      setFloat(Each.All.Data, isWide(Each.All), I, 0);
  for (int Copies = sumsPackedBytes(X) ? sizeOf(X->Comm) : 1; Copies--;) {
    moveBlocks(Add, X->Input, Each);
    Each.All.Data = (char *)Each.All.Data + Each.Lengths[0] * X->Width;
  }
}

void kinase_mpi_collective_reverse(Collective *X) {
  if (!X)
    return;
  beginReverse(X->Own);
  X->IsNonblocking ? (void)MPI_Wait(&X->Request, IGNORED) : reverseBlocking(X);
  addAdjoint(X);
  freeBundle(X->From);
  freeBundle(X->To);
  endReverse(X->Own);
}

#endif
