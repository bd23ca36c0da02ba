/* Collectives are linear, once the winners of a minimum or maximum are known. So the tangent is the
 * same collective on the shadows, and the adjoint is its transpose. They need no communicator of
 * their own, as collectives are matched by their order alone. */
#ifndef KINASE_LIBRARY_MPI_COLLECTIVES_H
#define KINASE_LIBRARY_MPI_COLLECTIVES_H

#include "Circles.h"

enum Kind { Bcast, Reduce, Allreduce, Gather, Scatter, Allgather, Alltoall, ReduceScatter };

/* How many blocks a buffer has. */
enum Blocks { One = 0, PerRank = 1, AtRootOnly = 2 };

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
};

/* A collective on this rank, with MPI_IN_PLACE resolved. It is the frame too. */
typedef struct {
  Conversation *Own;
  enum Kind K;
  Handle Comm;
  int Root, Count;
  /* The shadows. They may overlap. */
  Floats Input, Output;
  /* For a minimum or maximum: where this rank's input is the result. */
  bool *Won;
} Collective;

static int callPrimal(const Call *C, enum Kind K) {
  const Buffer *S = &C->Sent, *R = &C->Received;
  Handle Comm = (Handle)C->Comm, Type = (Handle)R->Type;
  int Count = (int)R->Count, Root = (int)C->Root;
  switch (K) {
  case Bcast:
    return MPI_Bcast(R->Data, Count, Type, Root, Comm);
  case Reduce:
    return MPI_Reduce(S->Data, R->Data, Count, Type, (Handle)C->Op, Root, Comm);
  case Allreduce:
    return MPI_Allreduce(S->Data, R->Data, Count, Type, (Handle)C->Op, Comm);
  case Gather:
  case Scatter:
    return ((RootedExchanger *)C->Routine)(S->Data, (int)S->Count, (Handle)S->Type, R->Data, Count,
                                           Type, Root, Comm);
  default:
    return ((Exchanger *)C->Routine)(S->Data, (int)S->Count, (Handle)S->Type, R->Data, Count, Type,
                                     Comm);
  }
}

/* Reductions sum. The root's output of a broadcast is its input. */
static void transfer(const Collective *X, enum Kind K, Floats From, Floats To) {
  int N = X->Count, Root = X->Root;
  Handle Type = From.Type, Comm = X->Comm;
  switch (K) {
  case Bcast:
    memcpy(To.Data, From.Data, From.Count * From.Width);
    MPI_Bcast(To.Data, N, Type, Root, Comm);
    break;
  case Reduce:
    MPI_Reduce(From.Data, To.Data, N, Type, SUM, Root, Comm);
    break;
  case Allreduce:
    MPI_Allreduce(From.Data, To.Data, N, Type, SUM, Comm);
    break;
  case Gather:
    MPI_Gather(From.Data, N, Type, To.Data, N, Type, Root, Comm);
    break;
  case Scatter:
    MPI_Scatter(From.Data, N, Type, To.Data, N, Type, Root, Comm);
    break;
  case Allgather:
    MPI_Allgather(From.Data, N, Type, To.Data, N, Type, Comm);
    break;
  case Alltoall:
    MPI_Alltoall(From.Data, N, Type, To.Data, N, Type, Comm);
    break;
  case ReduceScatter:
    MPI_Reduce_scatter_block(From.Data, To.Data, N, Type, SUM, Comm);
    break;
  }
}

/* False if the call carries no derivative. */
static bool describe(Call *C, enum Kind K, Collective *X) {
  Handle Comm = (Handle)C->Comm;
  int Rank = rankIn(Comm), Size = sizeOf(Comm), Sent = Kinds[K].Sent, Received = Kinds[K].Received;
  bool Sends = !(Sent & AtRootOnly) || Rank == C->Root;
  bool Receives = (!(Received & AtRootOnly) || Rank == C->Root) && C->Received.Data != IN_PLACE;
  if (K <= Allreduce) {
    C->Sent.Count = C->Received.Count;
    C->Sent.Type = C->Received.Type;
  }
  bool IsInPlace = K == Bcast || C->Sent.Data == IN_PLACE;
  Buffer Input = IsInPlace ? C->Received : C->Sent;
  Floats In = Sends ? shadowOf(C, &Input) : (Floats){0};
  Floats Out = Receives ? shadowOf(C, &C->Received) : (Floats){0};
  Floats Block = Sends ? In : Out;
  if (!Block.Width || !Block.Count)
    return false;
  refuseIntercommunicator(C);
  if (IsInPlace && In.Data && Sent == One && (Received & PerRank))
    In.Data += Rank * Block.Count * Block.Width;
  *X = (Collective){NULL, K, Comm, (int)C->Root, (int)Block.Count, Block, Block, NULL};
  X->Input.Data = In.Data;
  X->Input.Count *= !Sends ? 0 : Sent & PerRank ? Size : 1;
  X->Output.Data = Out.Data;
  X->Output.Count *= !Receives ? 0 : Received & PerRank ? Size : 1;
  return true;
}

static bool hasWinners(const Call *C, enum Kind K) {
  Handle Op = (Handle)C->Op;
  if ((K != Reduce && K != Allreduce) || Op == SUM)
    return false;
  kinase_fail_if(Op != MIN && Op != MAX, C->Unsupported);
  return true;
}

/* The lowest rank wins a tie. */
static void findWinners(const Call *C, Collective *X) {
  const void *Own = C->Sent.Data == IN_PLACE ? C->Received.Data : C->Sent.Data;
  int Rank = rankIn(X->Comm);
  struct {
    double Value;
    int Rank;
  } *Best = allocateZeros(X->Count * sizeof *Best);
  for (int I = 0; I < X->Count; I++) {
    bool IsDouble = X->Input.Width == sizeof(double);
    Best[I].Value = IsDouble ? ((const double *)Own)[I] : ((const float *)Own)[I];
    Best[I].Rank = Rank;
  }
  MPI_Allreduce(IN_PLACE, Best, X->Count, DOUBLE_INT, (Handle)C->Op == MIN ? MINLOC : MAXLOC,
                X->Comm);
  for (int I = 0; I < X->Count; I++)
    X->Won[I] = Best[I].Rank == Rank;
  free(Best);
}

/* Even a rank that has no use for a buffer gets one block, as the root of a scatter in place does.
 */
static Floats scratchFor(const Collective *X, Floats Shadow) {
  Shadow.Count = Shadow.Count ? Shadow.Count : (size_t)X->Count;
  return zerosLike(Shadow);
}

static int tangent(Call *C, enum Kind K) {
  Collective X;
  if (!describe(C, K, &X))
    return callPrimal(C, K);
  if (hasWinners(C, K)) {
    X.Won = allocateZeros(X.Count);
    findWinners(C, &X);
  }
  int Error = callPrimal(C, K);
  Floats From = scratchFor(&X, X.Input), To = scratchFor(&X, X.Output);
  if (X.Input.Data)
    add(X.Input.Data, X.Won, From);
  transfer(&X, K, From, To);
  if (X.Output.Data)
    memcpy(X.Output.Data, To.Data, To.Count * To.Width);
  free(From.Data);
  free(To.Data);
  free(X.Won);
  return Error;
}

static int forward(Call *C, enum Kind K) {
  Collective X;
  if (!describe(C, K, &X))
    return callPrimal(C, K);
  if (hasWinners(C, K)) {
    X.Won = record(C, X.Count);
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
  Floats From = scratchFor(X, X->Output), To = scratchFor(X, X->Input);
  take(X->Output, From.Data);
  transfer(X, Kinds[X->K].Transpose, From, To);
  add(To.Data, X->Won, X->Input);
  free(From.Data);
  free(To.Data);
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

#endif
