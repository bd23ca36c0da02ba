// The collectives whose blocks differ, in place and not, in both modes, against a serial model. Some
// blocks are empty, and those in a buffer lie backwards with gaps.
// RANKS: 2 3
// LEVELS: O2
#include "check.h"
#include <mpi.h>

enum { GATHERV, SCATTERV, ALLGATHERV, ALLTOALLV, KINDS };
enum { MOST_RANKS = 3, LOCAL = 3 * MOST_RANKS };
static int rank, size;

static int length(int kind, int from, int to) {
  return (kind == ALLTOALLV ? from + to + 1 : (kind == SCATTERV ? to : from) + 2) % 3;
}

static int start(int block) { return 3 * (size - 1 - block) + 1; }

static double score(const double *in, const double *out, int own) {
  double sum = 0;
  for (int i = 0; i < LOCAL; ++i)
    sum += sin(out[i] + 0.5 * in[i] + own + 0.3 * i);
  return sum;
}

static double distributed(const double *x, int kind, int in_place) {
  double in[LOCAL], out[LOCAL];
  int sent[MOST_RANKS], received[MOST_RANKS], starts[MOST_RANKS], root = size - 1;
  for (int i = 0; i < LOCAL; ++i)
    in[i] = x[i] * x[i], out[i] = cos(x[i]);
  for (int r = 0; r < size; ++r)
    sent[r] = length(kind, rank, r), received[r] = length(kind, r, rank), starts[r] = start(r);
  const void *from = in_place && (kind >= ALLGATHERV || rank == root) ? MPI_IN_PLACE : in;
  if (kind == GATHERV)
    MPI_Gatherv(from, sent[root], MPI_DOUBLE, rank == root ? out : NULL,
                rank == root ? received : NULL, starts, MPI_DOUBLE, root, MPI_COMM_WORLD);
  else if (kind == SCATTERV)
    MPI_Scatterv(in, sent, starts, MPI_DOUBLE, from == in ? out : MPI_IN_PLACE, received[root],
                 MPI_DOUBLE, root, MPI_COMM_WORLD);
  else if (kind == ALLGATHERV)
    MPI_Allgatherv(from, sent[0], MPI_DOUBLE, out, received, starts, MPI_DOUBLE, MPI_COMM_WORLD);
  else
    MPI_Alltoallv(from, sent, starts, MPI_DOUBLE, out, received, starts, MPI_DOUBLE,
                  MPI_COMM_WORLD);
  for (int r = 0; r < size; ++r)
    sent[r] = received[r] = starts[r] = 0;
  return score(in, out, rank);
}

static double at[MOST_RANKS][LOCAL];

static double model(int kind, int in_place, int own) {
  double in[LOCAL], out[LOCAL];
  int root = size - 1;
  for (int i = 0; i < LOCAL; ++i)
    in[i] = at[own][i] * at[own][i], out[i] = cos(at[own][i]);
  for (int from = 0; from < size; ++from) {
    if ((kind == GATHERV && own != root) || (kind == SCATTERV && from != root) ||
        (in_place && from == own))
      continue;
    int from_output = in_place && kind >= ALLGATHERV;
    int source = kind == SCATTERV || kind == ALLTOALLV ? start(own) : from_output ? start(from) : 0;
    for (int i = 0; i < length(kind, from, own); ++i) {
      double x = at[from][source + i];
      out[(kind == SCATTERV ? 0 : start(from)) + i] = from_output ? cos(x) : x * x;
    }
  }
  return score(in, out, own);
}

static double total(int kind, int in_place) {
  double sum = 0;
  for (int own = 0; own < size; ++own)
    sum += model(kind, in_place, own);
  return sum;
}

static void check(int kind, int in_place) {
  double gradient[LOCAL] = {0}, direction[LOCAL], slope = 0;
  __enzyme_autodiff((void *)distributed, at[rank], gradient, kind, in_place);
  for (int i = 0; i < LOCAL; ++i) {
    CHECK_FD(gradient[i], total(kind, in_place), at[rank][i]);
    direction[i] = 1 + rank - 0.4 * i;
    for (int other = 0; other < size; ++other)
      slope += (1 + other - 0.4 * i) * CHECK_SLOPE(model(kind, in_place, rank), at[other][i], 1e-6);
  }
  CHECK_NEAR(__enzyme_fwddiff((void *)distributed, at[rank], direction, kind, in_place), slope,
             1e-7);
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  for (int r = 0; r < MOST_RANKS; ++r)
    for (int i = 0; i < LOCAL; ++i)
      at[r][i] = sin(1.7 * r * r + 0.9 * i * (r + 1) + 0.4);
  for (int variant = 0; variant < 2 * KINDS; ++variant)
    check(variant / 2, variant % 2);
  MPI_Finalize();
  return check_done();
}
