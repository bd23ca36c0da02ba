/* The buffers and the transpose of each kind of collective, and how it is called. */
#ifndef KINASE_LIBRARY_MPI_KINDS_H
#define KINASE_LIBRARY_MPI_KINDS_H

#include "Buffers.h"

/* How many blocks a buffer has. */
enum { One = 0, PerRank = 1, AtRootOnly = 2 };

static const struct {
  int Sent, Received;
  enum MpiCollective Transpose;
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

static bool hasOneDatatype(enum MpiCollective K) { return K < Gather; }
static bool isUneven(enum MpiCollective K) { return K >= Gatherv || K == ReduceScatterv; }
static bool isScan(enum MpiCollective K) { return K == Scan || K == Exscan; }

#define RUN(Blocking, Nonblocking, ...)                                                            \
  (Started ? MPI_##Nonblocking(__VA_ARGS__, Comm, Started) : MPI_##Blocking(__VA_ARGS__, Comm))

/* A reduction takes its count and its datatype from `R`, and a broadcast all. It blocks unless
 * there is a place for its request. */
static int perform(enum MpiCollective K, const Buffer *S, const Buffer *R, Handle Op, int Root,
                   Handle Comm, Handle *Started) {
  int M = (int)S->Count, N = (int)R->Count;
  Handle From = (Handle)S->Type, To = (Handle)R->Type;
  switch (K) {
  case Bcast:
    return RUN(Bcast, Ibcast, R->Data, N, To, Root);
  case Reduce:
    return RUN(Reduce, Ireduce, S->Data, R->Data, N, To, Op, Root);
  case Allreduce:
    return RUN(Allreduce, Iallreduce, S->Data, R->Data, N, To, Op);
  case Scan:
    return RUN(Scan, Iscan, S->Data, R->Data, N, To, Op);
  case Exscan:
    return RUN(Exscan, Iexscan, S->Data, R->Data, N, To, Op);
  case ReduceScatter:
    return RUN(Reduce_scatter_block, Ireduce_scatter_block, S->Data, R->Data, N, To, Op);
  case ReduceScatterv:
    return RUN(Reduce_scatter, Ireduce_scatter, S->Data, R->Data, S->Counts, To, Op);
  case Gather:
    return RUN(Gather, Igather, S->Data, M, From, R->Data, N, To, Root);
  case Scatter:
    return RUN(Scatter, Iscatter, S->Data, M, From, R->Data, N, To, Root);
  case Allgather:
    return RUN(Allgather, Iallgather, S->Data, M, From, R->Data, N, To);
  case Alltoall:
    return RUN(Alltoall, Ialltoall, S->Data, M, From, R->Data, N, To);
  case Gatherv:
    return RUN(Gatherv, Igatherv, S->Data, M, From, R->Data, R->Counts, R->Displacements, To, Root);
  case Scatterv:
    return RUN(Scatterv, Iscatterv, S->Data, S->Counts, S->Displacements, From, R->Data, N, To,
               Root);
  case Allgatherv:
    return RUN(Allgatherv, Iallgatherv, S->Data, M, From, R->Data, R->Counts, R->Displacements, To);
  case Alltoallv:
    return RUN(Alltoallv, Ialltoallv, S->Data, S->Counts, S->Displacements, From, R->Data,
               R->Counts, R->Displacements, To);
  }
}

#endif
