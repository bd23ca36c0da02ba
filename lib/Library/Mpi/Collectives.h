/* Collectives are linear, once the winners of a minimum or maximum are known. So the tangent is the
 * same collective on the packed shadows, and the adjoint is its transpose. They need no
 * communicator of their own, as collectives are matched by their order alone. */
#ifndef KINASE_LIBRARY_MPI_COLLECTIVES_H
#define KINASE_LIBRARY_MPI_COLLECTIVES_H

#include "Blocks.h"
#include "Circles.h"

enum Kind {
  Bcast,
  Reduce,
  Allreduce,
  Gather,
  Scatter,
  Allgather,
  Alltoall,
  ReduceScatter,
  Gatherv,
  Scatterv,
  Allgatherv,
  Alltoallv,
  ReduceScatterv
};

/* How many blocks a buffer has. */
enum { One = 0, PerRank = 1, AtRootOnly = 2 };

static const struct {
  int Sent, Received;
  enum Kind Transpose;
} Kinds[] = {
    [Bcast] = {One | AtRootOnly, One, Reduce},
    [Reduce] = {One, One | AtRootOnly, Bcast},
    [Allreduce] = {One, One, Allreduce},
    [Gather] = {One, PerRank | AtRootOnly, Scatter},
    [Scatter] = {PerRank | AtRootOnly, One, Gather},
    [Allgather] = {One, PerRank, ReduceScatter},
    [Alltoall] = {PerRank, PerRank, Alltoall},
    [Gatherv] = {One, PerRank | AtRootOnly, Scatterv},
    [Scatterv] = {PerRank | AtRootOnly, One, Gatherv},
    [Allgatherv] = {One, PerRank, ReduceScatterv},
    [Alltoallv] = {PerRank, PerRank, Alltoallv},
};

/* A collective on this rank, with MPI_IN_PLACE resolved. It is the frame too. */
typedef struct {
  Conversation *Own;
  enum Kind K;
  Handle Comm;
  int Root;
  bool IsWide;
  /* The shadows. They may overlap. */
  Blocks Input, Output;
  /* For a minimum or maximum: where this rank's input is the result. */
  bool *Won;
} Collective;

/* A reduction takes its count and its datatype from `R`, and a broadcast all. */
static int perform(enum Kind K, const Buffer *S, const Buffer *R, Handle Op, int Root,
                   Handle Comm) {
  int M = (int)S->Count, N = (int)R->Count;
  Handle From = (Handle)S->Type, To = (Handle)R->Type;
  switch (K) {
  case Bcast:
    return MPI_Bcast(R->Data, N, To, Root, Comm);
  case Reduce:
    return MPI_Reduce(S->Data, R->Data, N, To, Op, Root, Comm);
  case Allreduce:
    return MPI_Allreduce(S->Data, R->Data, N, To, Op, Comm);
  case Gather:
    return MPI_Gather(S->Data, M, From, R->Data, N, To, Root, Comm);
  case Scatter:
    return MPI_Scatter(S->Data, M, From, R->Data, N, To, Root, Comm);
  case Allgather:
    return MPI_Allgather(S->Data, M, From, R->Data, N, To, Comm);
  case Alltoall:
    return MPI_Alltoall(S->Data, M, From, R->Data, N, To, Comm);
  case ReduceScatter:
    return MPI_Reduce_scatter_block(S->Data, R->Data, N, To, Op, Comm);
  case Gatherv:
    return MPI_Gatherv(S->Data, M, From, R->Data, R->Counts, R->Displacements, To, Root, Comm);
  case Scatterv:
    return MPI_Scatterv(S->Data, S->Counts, S->Displacements, From, R->Data, N, To, Root, Comm);
  case Allgatherv:
    return MPI_Allgatherv(S->Data, M, From, R->Data, R->Counts, R->Displacements, To, Comm);
  case Alltoallv:
    return MPI_Alltoallv(S->Data, S->Counts, S->Displacements, From, R->Data, R->Counts,
                         R->Displacements, To, Comm);
  case ReduceScatterv:
    return MPI_Reduce_scatter(S->Data, R->Data, S->Counts, To, Op, Comm);
  }
}

static int callPrimal(const Call *C, enum Kind K) {
  return perform(K, &C->Sent, &C->Received, (Handle)C->Op, (int)C->Root, (Handle)C->Comm);
}

static Buffer bufferOf(Bundle X) {
  return (Buffer){.Data = X.All.Data,
                  .Count = X.Lengths[0],
                  .Type = (intptr_t)typeOf(X.All),
                  .Counts = X.Lengths,
                  .Displacements = X.Starts};
}

/* Reductions sum. The root's output of a broadcast is its input. */
static void transfer(const Collective *X, enum Kind K, Bundle From, Bundle To) {
  Buffer Sent = bufferOf(From), Received = bufferOf(To);
  if (K == Bcast)
    memcpy(To.All.Data, From.All.Data, From.All.Count * widthOf(X->IsWide));
  if (K == Reduce)
    Received.Count = Sent.Count;
  perform(K, &Sent, &Received, SUM, X->Root, X->Comm);
}

static void resolveBuffers(Call *C, Collective *X) {
  int Rank = rankIn(X->Comm), Size = sizeOf(X->Comm), Sent = Kinds[X->K].Sent,
      Received = Kinds[X->K].Received;
  bool Sends = !(Sent & AtRootOnly) || Rank == X->Root,
       Receives = !(Received & AtRootOnly) || Rank == X->Root;
  if (X->K <= Allreduce) {
    C->Sent.Count = C->Received.Count;
    C->Sent.Type = C->Received.Type;
  }
  if (Receives && C->Received.Data != IN_PLACE)
    X->Output = blocksOf(C, &C->Received, Received & PerRank ? Size : 1);
  if (Sends && (X->K == Bcast || C->Sent.Data == IN_PLACE))
    X->Input = Sent == One && (Received & PerRank) ? onlyBlock(X->Output, Rank) : X->Output;
  else if (Sends)
    X->Input = blocksOf(C, &C->Sent, Sent & PerRank ? Size : 1);
  // The root of a scatter in place still gets its own block, and drops it.
  if (Receives && C->Received.Data == IN_PLACE) {
    X->Output = onlyBlock(X->Input, Rank);
    X->Output.Shadow.Data = NULL;
  }
}

static bool mayHoldFloats(const Buffer *B) {
  Handle Type = (Handle)B->Type;
  return !isIntegerType(Type) && (B->Shadow || !(isTextType(Type) || Type == BYTE));
}

/* False if the call carries no derivative. */
static bool describe(Call *C, enum Kind K, Collective *X) {
  *X = (Collective){.K = K, .Comm = (Handle)C->Comm, .Root = (int)C->Root};
  if (isIntercommunicator(X->Comm)) {
    kinase_fail_if(mayHoldFloats(&C->Received) || (K > Allreduce && mayHoldFloats(&C->Sent)),
                   C->Unsupported);
    return false;
  }
  resolveBuffers(C, X);
  const Blocks *Any = X->Input.Count ? &X->Input : &X->Output;
  X->IsWide = Any->Count && Any->Shadow.Each->Traits & HasDoubles;
  return Any->Count && (K >= Gatherv || Any->Shadow.Bytes);
}

static bool hasWinners(const Call *C, enum Kind K) {
  Handle Op = (Handle)C->Op;
  if ((K != Reduce && K != Allreduce) || Op == SUM)
    return false;
  kinase_fail_if((Op != MIN && Op != MAX) || !isFloatType((Handle)C->Received.Type),
                 C->Unsupported);
  return true;
}

/* The lowest rank wins a tie. */
static void findWinners(const Call *C, Collective *X) {
  const void *Own = C->Sent.Data == IN_PLACE ? C->Received.Data : C->Sent.Data;
  int Rank = rankIn(X->Comm), Count = (int)C->Received.Count;
  struct {
    double Value;
    int Rank;
  } *Best = allocateZeros(Count * sizeof *Best);
  for (int I = 0; I < Count; I++) {
    Best[I].Value = floatAt(Own, X->IsWide, I);
    Best[I].Rank = Rank;
  }
  MPI_Allreduce(IN_PLACE, Best, Count, DOUBLE_INT, (Handle)C->Op == MIN ? MINLOC : MAXLOC, X->Comm);
  for (int I = 0; I < Count; I++)
    X->Won[I] = Best[I].Rank == Rank;
  free(Best);
}

static void dropLosers(const Collective *X, Packed OfInput) {
  for (size_t I = 0; X->Won && I < OfInput.Count; I++)
    if (!X->Won[I])
      setFloat(OfInput.Data, X->IsWide, I, 0);
}

static int tangent(Call *C, enum Kind K) {
  Collective X;
  if (!describe(C, K, &X))
    return callPrimal(C, K);
  if (hasWinners(C, K)) {
    X.Won = allocateZeros(C->Received.Count);
    findWinners(C, &X);
  }
  int Error = callPrimal(C, K);
  Bundle From = createBundle(X.Input, X.IsWide), To = createBundle(X.Output, X.IsWide);
  moveBlocks(Read, X.Input, From);
  dropLosers(&X, From.All);
  transfer(&X, K, From, To);
  moveBlocks(Assign, X.Output, To);
  freeBundle(From);
  freeBundle(To);
  free(X.Won);
  return Error;
}

static int forward(Call *C, enum Kind K) {
  Collective X;
  if (!describe(C, K, &X))
    return callPrimal(C, K);
  if (hasWinners(C, K)) {
    X.Won = record(C, C->Received.Count);
    findWinners(C, &X);
  }
  X.Own = enter(C);
  X.Own->Calls++;
  X.Comm = communicatorForReverse(X.Own, C);
  leave(X.Own);
  C->Frame = memcpy(record(C, sizeof X), &X, sizeof X);
  return callPrimal(C, K);
}

void kinase_mpi_collective_reverse(Collective *X) {
  if (!X)
    return;
  beginReverse(X->Own);
  Bundle From = createBundle(X->Output, X->IsWide), To = createBundle(X->Input, X->IsWide);
  moveBlocks(Take, X->Output, From);
  transfer(X, Kinds[X->K].Transpose, From, To);
  dropLosers(X, To.All);
  moveBlocks(Add, X->Input, To);
  freeBundle(From);
  freeBundle(To);
  endReverse(X->Own);
}

#define COLLECTIVE(K)                                                                              \
  int kinase_mpi_##K##_tangent(Call *C) { return tangent(C, K); }                                  \
  int kinase_mpi_##K##_forward(Call *C) { return forward(C, K); }
COLLECTIVE(Bcast)
COLLECTIVE(Reduce)
COLLECTIVE(Allreduce)
COLLECTIVE(Gather)
COLLECTIVE(Scatter)
COLLECTIVE(Allgather)
COLLECTIVE(Alltoall)
COLLECTIVE(Gatherv)
COLLECTIVE(Scatterv)
COLLECTIVE(Allgatherv)
COLLECTIVE(Alltoallv)

#endif
