// Each collective, in place and not, in both precisions and modes, against a serial model of it.
// RANKS: 1 2 4
// LEVELS: O2
#include "check.h"
#include <mpi.h>
#include <string.h>

enum { BCAST, REDUCE, ALLREDUCE, GATHER, SCATTER, ALLGATHER, ALLTOALL, KINDS };
enum { SUM, MIN, MAX };
enum { MOST_RANKS = 4, BLOCK = 2, LOCAL = MOST_RANKS * BLOCK };

struct plan {
  int kind, op, in_place, root, size;
};

static double score(const double *values, int rank) {
  double sum = 0;
  for (int i = 0; i < LOCAL; ++i)
    sum += sin(values[i] + rank + 0.3 * i);
  return sum;
}

// The datatype is known only at run time here.
__attribute__((noinline)) static void communicate(const struct plan *p, int rank, void *in,
                                                  void *out, MPI_Datatype type, MPI_Comm comm) {
  MPI_Op op = p->op == SUM ? MPI_SUM : p->op == MIN ? MPI_MIN : MPI_MAX;
  int is_root = rank == p->root;
  void *anywhere = p->in_place ? MPI_IN_PLACE : in, *at_root = is_root ? anywhere : in;
  switch (p->kind) {
  case BCAST:
    MPI_Bcast(out, BLOCK, type, p->root, comm);
    break;
  case REDUCE:
    MPI_Reduce(at_root, is_root ? out : NULL, BLOCK, type, op, p->root, comm);
    break;
  case ALLREDUCE:
    MPI_Allreduce(anywhere, out, BLOCK, type, op, comm);
    break;
  case GATHER:
    MPI_Gather(at_root, BLOCK, type, is_root ? out : NULL, BLOCK, type, p->root, comm);
    break;
  case SCATTER:
    MPI_Scatter(is_root ? in : NULL, BLOCK, type, is_root && p->in_place ? MPI_IN_PLACE : out,
                BLOCK, type, p->root, comm);
    break;
  case ALLGATHER:
    MPI_Allgather(anywhere, BLOCK, type, out, BLOCK, type, comm);
    break;
  case ALLTOALL:
    MPI_Alltoall(anywhere, BLOCK, type, out, BLOCK, type, comm);
  }
  MPI_Barrier(comm);
}

#define DISTRIBUTED(real, type)                                                                    \
  static double real##_part(const struct plan *p, const double *x) {                               \
    int rank;                                                                                      \
    MPI_Comm comm;                                                                                 \
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);                                                           \
    MPI_Comm_rank(comm, &rank);                                                                    \
    real in[LOCAL], out[LOCAL];                                                                    \
    double result[LOCAL];                                                                          \
    for (int i = 0; i < LOCAL; ++i)                                                                \
      in[i] = (real)(x[i] * x[i]), out[i] = (real)cos(x[i]);                                       \
    communicate(p, rank, in, out, type, comm);                                                     \
    MPI_Comm_free(&comm);                                                                          \
    for (int i = 0; i < LOCAL; ++i)                                                                \
      result[i] = out[i] + 0.5 * in[i];                                                            \
    return score(result, rank);                                                                    \
  }
DISTRIBUTED(double, MPI_DOUBLE)
DISTRIBUTED(float, MPI_FLOAT)

static double sent(const struct plan *p, double x[][LOCAL], int rank, int i) {
  int rooted = p->kind == REDUCE || p->kind == GATHER;
  if (p->kind == SCATTER || !p->in_place || (rooted && rank != p->root))
    return x[rank][i] * x[rank][i];
  return cos(x[rank][p->kind == GATHER || p->kind == ALLGATHER ? rank * BLOCK + i : i]);
}

static double received(const struct plan *p, double x[][LOCAL], int rank, int i) {
  int per_rank = p->kind == GATHER || p->kind == ALLGATHER || p->kind == ALLTOALL;
  if (i >= BLOCK * (per_rank ? p->size : 1) ||
      (rank == p->root ? p->kind == SCATTER && p->in_place
                       : p->kind == REDUCE || p->kind == GATHER))
    return cos(x[rank][i]);
  if (p->kind == BCAST)
    return cos(x[p->root][i]);
  if (p->kind == SCATTER)
    return sent(p, x, p->root, rank * BLOCK + i);
  if (per_rank)
    return sent(p, x, i / BLOCK, i % BLOCK + (p->kind == ALLTOALL ? rank * BLOCK : 0));
  double total = sent(p, x, 0, i);
  for (int other = 1; other < p->size; ++other) {
    double term = sent(p, x, other, i);
    total = p->op == SUM ? total + term : p->op == MIN ? fmin(total, term) : fmax(total, term);
  }
  return total;
}

// The sum of the parts of the ranks from `first` up to `end`.
static double serial(const struct plan *p, double x[][LOCAL], int first, int end) {
  double sum = 0, result[LOCAL];
  for (int rank = first; rank < end; ++rank) {
    for (int i = 0; i < LOCAL; ++i)
      result[i] = received(p, x, rank, i) + 0.5 * x[rank][i] * x[rank][i];
    sum += score(result, rank);
  }
  return sum;
}

static void check(const struct plan *p, int rank) {
  double x[MOST_RANKS][LOCAL], direction[LOCAL], wide[LOCAL] = {0}, narrow[LOCAL] = {0}, slope = 0;
  for (int other = 0; other < MOST_RANKS; ++other)
    for (int i = 0; i < LOCAL; ++i)
      x[other][i] = sin(1.7 * other * other + 0.9 * i * (other + 1) + 0.4);
  __enzyme_autodiff((void *)double_part, enzyme_const, p, x[rank], wide);
  __enzyme_autodiff((void *)float_part, enzyme_const, p, x[rank], narrow);
  for (int i = 0; i < LOCAL; ++i) {
    CHECK_FD(wide[i], serial(p, x, 0, p->size), x[rank][i]);
    CHECK_NEAR(narrow[i], wide[i], 1e-4);
    direction[i] = 1 + rank - 0.4 * i;
    for (int other = 0; other < p->size; ++other)
      slope += (1 + other - 0.4 * i) * CHECK_SLOPE(serial(p, x, rank, rank + 1), x[other][i], 1e-5);
  }
  CHECK_NEAR(__enzyme_fwddiff((void *)double_part, enzyme_const, p, x[rank], direction), slope,
             1e-6);
  CHECK_NEAR(__enzyme_fwddiff((void *)float_part, enzyme_const, p, x[rank], direction), slope,
             1e-4);
}

// The ranks tie, so the lowest has all of the derivative.
static double largest(double x) {
  MPI_Allreduce(MPI_IN_PLACE, &x, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  return 3 * x;
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  int rank, size;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  for (int kind = 0; kind < KINDS; ++kind)
    for (int op = SUM; op <= (kind == REDUCE || kind == ALLREDUCE ? MAX : SUM); ++op)
      for (int in_place = 0; in_place <= (kind != BCAST); ++in_place)
        check(&(struct plan){kind, op, in_place, (size - 1) >> in_place, size}, rank);
  CHECK_EQ(__enzyme_autodiff((void *)largest, 2.0), rank == 0 ? 3 * size : 0);
  MPI_Finalize();
  return check_done();
}
