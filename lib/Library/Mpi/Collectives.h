/* Collectives are linear, once the winners of a minimum or maximum are known. So the tangent is the
 * same collective on the flattened shadows, and the adjoint is its transpose. They need no
 * communicator of their own, as collectives are matched by their order alone. */
#ifndef KINASE_LIBRARY_MPI_COLLECTIVES_H
#define KINASE_LIBRARY_MPI_COLLECTIVES_H

#include "Blocks.h"
#include "Circles.h"

enum Kind {
  Bcast,
  Reduce,
  Allreduce,
  Scan,
  Exscan,
  ReduceScatter,
  ReduceScatterv,
  Gather,
  Scatter,
  Allgather,
  Alltoall,
  Gatherv,
  Scatterv,
  Allgatherv,
  Alltoallv,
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
    [Scan] = {One, One, ReduceScatter},
    [Exscan] = {One, One, ReduceScatter},
    [ReduceScatter] = {PerRank, One, Allgather},
    [ReduceScatterv] = {PerRank, One, Allgatherv},
    [Gather] = {One, PerRank | AtRootOnly, Scatter},
    [Scatter] = {PerRank | AtRootOnly, One, Gather},
    [Allgather] = {One, PerRank, ReduceScatter},
    [Alltoall] = {PerRank, PerRank, Alltoall},
    [Gatherv] = {One, PerRank | AtRootOnly, Scatterv},
    [Scatterv] = {PerRank | AtRootOnly, One, Gatherv},
    [Allgatherv] = {One, PerRank, ReduceScatterv},
    [Alltoallv] = {PerRank, PerRank, Alltoallv},
};

static bool hasOneDatatype(enum Kind K) { return K < Gather; }
static bool isUneven(enum Kind K) { return K >= Gatherv || K == ReduceScatterv; }
static bool isScan(enum Kind K) { return K == Scan || K == Exscan; }

/* A collective on this rank, with MPI_IN_PLACE resolved. It is the frame too. */
typedef struct {
  Conversation *Own;
  enum Kind K;
  Handle Comm;
  int Root;
  /* That of a derivative in a bundle. */
  size_t Width;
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
  case Scan:
    return MPI_Scan(S->Data, R->Data, N, To, Op, Comm);
  case Exscan:
    return MPI_Exscan(S->Data, R->Data, N, To, Op, Comm);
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
    memcpy(To.All.Data, From.All.Data, From.All.Count * X->Width);
  if (K == Reduce)
    Received.Count = Sent.Count;
  perform(K, &Sent, &Received, SUM, X->Root, X->Comm);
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
static bool describe(Call *C, enum Kind K, Collective *X) {
  *X = (Collective){.K = K, .Comm = (Handle)C->Comm, .Root = (int)C->Root};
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
  bool HasWinners = isPairType(Type) ? Op == MINLOC || Op == MAXLOC
                                     : isFloatType(Type) && (Op == MIN || Op == MAX);
  kinase_fail_if(!HasWinners || isScan(X->K), C->Unsupported);
  size_t Count = 0;
  for (int I = 0; I < X->Input.Count; I++)
    Count += flatFormOf(blockAt(X->Input, I)).Count;
  return Count;
}

/* An element of MPI_DOUBLE_INT. */
typedef struct {
  double Value;
  int Index;
} Rival;

static Rival rivalAt(const Call *C, const Collective *X, size_t I) {
  const Layout *Each = X->Input.Shadow.Each;
  const char *Own = C->Sent.Data == IN_PLACE ? C->Received.Data : C->Sent.Data;
  Own += I * Each->Extent;
  bool HasIndex = Each->Bytes > Each->FloatBytes;
  return (Rival){floatAt(Own, Each->Traits & HasDoubles, 0),
                 HasIndex ? *(const int *)(Own + Each->FloatBytes) : rankIn(X->Comm)};
}

/* The lowest index wins a tie, and then the lowest rank. */
static void findWinners(const Call *C, Collective *X, size_t Count) {
  Handle Op = (Handle)C->Op == MIN || (Handle)C->Op == MINLOC ? MINLOC : MAXLOC;
  int Rank = rankIn(X->Comm), Length = countOf((Flat){.Count = Count});
  Rival *Best = allocateZeros(Count * sizeof *Best);
  for (size_t I = 0; I < Count; I++)
    Best[I] = rivalAt(C, X, I);
  MPI_Allreduce(IN_PLACE, Best, Length, DOUBLE_INT, Op, X->Comm);
  if (isPairType((Handle)C->Received.Type)) {
    for (size_t I = 0; I < Count; I++) {
      Rival Own = rivalAt(C, X, I);
      Best[I] = (Rival){Own.Value == Best[I].Value && Own.Index == Best[I].Index, Rank};
    }
    MPI_Allreduce(IN_PLACE, Best, Length, DOUBLE_INT, MAXLOC, X->Comm);
  }
  for (size_t I = 0; I < Count; I++)
    X->Won[I] = Best[I].Index == Rank;
  free(Best);
}

static void dropLosers(const Collective *X, Flat OfInput) {
  for (size_t I = 0; X->Won && I < OfInput.Count; I++)
    if (!X->Won[I])
      setFloat(OfInput.Data, isWide(OfInput), I, 0);
}

static int tangent(Call *C, enum Kind K) {
  Collective X;
  if (!describe(C, K, &X))
    return callPrimal(C, K);
  size_t Rivals = countRivals(C, &X);
  if (Rivals) {
    X.Won = allocateZeros(Rivals);
    findWinners(C, &X, Rivals);
  }
  int Error = callPrimal(C, K);
  Bundle From = createBundle(X.Input, X.Width), To = createBundle(X.Output, X.Width);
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
  size_t Rivals = countRivals(C, &X);
  if (Rivals) {
    X.Won = record(C, Rivals);
    findWinners(C, &X, Rivals);
  }
  X.Own = enter(C);
  X.Own->Calls++;
  X.Comm = communicatorForReverse(X.Own, C);
  X.Input.Shadow.Marked = X.Output.Shadow.Marked = marksOf(X.Own, C);
  leave(X.Own);
  C->Frame = memcpy(record(C, sizeof X), &X, sizeof X);
  return callPrimal(C, K);
}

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
static void sumPackedBytes(const Collective *X, Bundle From) {
  int Size = sizeOf(X->Comm), *Numbers = allocateZeros(2 * Size * sizeof *Numbers);
  for (int Rank = 0; X->Input.Count && Rank < Size; Rank++)
    Numbers[Rank] = countOf(flatFormOf(X->Input.Shadow));
  Blocks Copies = {X->Input.Shadow, X->Input.Count ? Size : 0, Numbers, Numbers + Size};
  Bundle To = createBundle(Copies, X->Width);
  transfer(X, X->K == Bcast ? Gather : X->K == Allgather ? Alltoall : Alltoallv, From, To);
  moveBlocks(Add, Copies, To);
  freeBundle(To);
  free(Numbers);
}

static void transpose(const Collective *X, Bundle From) {
  Bundle To = createBundle(X->Input, X->Width);
  transfer(X, Kinds[X->K].Transpose, From, To);
  dropLosers(X, To.All);
  moveBlocks(Add, X->Input, To);
  freeBundle(To);
}

void kinase_mpi_collective_reverse(Collective *X) {
  if (!X)
    return;
  beginReverse(X->Own);
  Bundle From = createBundle(X->Output, X->Width);
  moveBlocks(Take, X->Output, From);
  if (isScan(X->K))
    From = spreadToLowerRanks(X, From);
  bool SumsBytes = X->Width == sizeof(MarkedByte) && hasOneDatatype(Kinds[X->K].Transpose);
  (SumsBytes ? sumPackedBytes : transpose)(X, From);
  freeBundle(From);
  endReverse(X->Own);
}

#define COLLECTIVE(K)                                                                              \
  int kinase_mpi_##K##_tangent(Call *C) { return tangent(C, K); }                                  \
  int kinase_mpi_##K##_forward(Call *C) { return forward(C, K); }
COLLECTIVE(Bcast)
COLLECTIVE(Reduce)
COLLECTIVE(Allreduce)
COLLECTIVE(Scan)
COLLECTIVE(Exscan)
COLLECTIVE(ReduceScatter)
COLLECTIVE(ReduceScatterv)
COLLECTIVE(Gather)
COLLECTIVE(Scatter)
COLLECTIVE(Allgather)
COLLECTIVE(Alltoall)
COLLECTIVE(Gatherv)
COLLECTIVE(Scatterv)
COLLECTIVE(Allgatherv)
COLLECTIVE(Alltoallv)

#endif
