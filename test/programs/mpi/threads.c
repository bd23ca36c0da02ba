// Messages that cross the borders of parallel regions, and threads that communicate at once.
// FLAGS: -fopenmp
// RANKS: 2
// LEVELS: O2
#include "check.h"
#include <mpi.h>

enum { N = 20000, PIECES = 8 };

// No library buffers a message of this length.
static double received_by_master(double x, int peer) {
  double edge[N], halo[N], sum = 0;
  for (int i = 0; i < N; ++i)
    edge[i] = x * x;
  MPI_Request request;
  MPI_Isend(edge, N, MPI_DOUBLE, peer, 0, MPI_COMM_WORLD, &request);
#pragma omp parallel num_threads(2)
  {
#pragma omp master
    MPI_Recv(halo, N, MPI_DOUBLE, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
#pragma omp barrier
#pragma omp for reduction(+ : sum)
    for (int i = 0; i < N; ++i)
      sum += x * halo[i];
  }
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  return sum / N;
}

static double completed_by_any_thread(double x, int peer) {
  double mine = x * x, theirs, product = 0;
  MPI_Request request;
  MPI_Irecv(&theirs, 1, MPI_DOUBLE, peer, 0, MPI_COMM_WORLD, &request);
#pragma omp parallel num_threads(2)
  {
#pragma omp single
    MPI_Ssend(&mine, 1, MPI_DOUBLE, peer, 0, MPI_COMM_WORLD);
#pragma omp single
    MPI_Wait(&request, MPI_STATUS_IGNORE);
#pragma omp master
    product = x * theirs;
  }
  return product;
}

// All messages have one tag, so each says which piece it is.
static double all_at_once(double x, int peer) {
  double sum = 0;
#pragma omp parallel for num_threads(2) reduction(+ : sum)
  for (int piece = 1; piece <= PIECES; ++piece) {
    double out[] = {piece, x * x / piece}, in[2];
    MPI_Sendrecv(out, 2, MPI_DOUBLE, peer, 0, in, 2, MPI_DOUBLE, peer, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    sum += x * in[0] * in[1];
  }
  return sum / PIECES;
}

#define CHECK_SCHEME(scheme)                                                                       \
  CHECK_NEAR(__enzyme_autodiff((void *)(scheme), x, 1 - rank), other *other + 2 * x * other,       \
             1e-9);                                                                                \
  CHECK_NEAR(__enzyme_fwddiff((void *)(scheme), x, 1.0, 1 - rank), other *other + 2 * x * other,   \
             1e-9)

int main(int argc, char **argv) {
  int rank, provided;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  double x = 2 + rank, other = 3 - rank;
  CHECK_SCHEME(received_by_master);
  CHECK_SCHEME(completed_by_any_thread);
  CHECK_SCHEME(all_at_once);
  MPI_Finalize();
  return check_done();
}
