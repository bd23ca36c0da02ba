// Buffered sends whose attached buffer has just the size that the standard asks for.
// RANKS: 2
// LEVELS: O2
#include "check.h"
#include <mpi.h>
#include <stdlib.h>

enum { N = 20000 };

static double coupled(double x, int peer) {
  double mine[N], theirs[N], more[N];
  MPI_Request request;
  for (int i = 0; i < N; ++i)
    mine[i] = x * i;
  MPI_Bsend(mine, N, MPI_DOUBLE, peer, 0, MPI_COMM_WORLD);
  mine[N - 1] = x * x;
  MPI_Ibsend(mine, N, MPI_DOUBLE, peer, 0, MPI_COMM_WORLD, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  mine[7] = 0;
  MPI_Recv(theirs, N, MPI_DOUBLE, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Recv(more, N, MPI_DOUBLE, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  return theirs[7] + more[N - 1];
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  int rank, bytes;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Pack_size(N, MPI_DOUBLE, MPI_COMM_WORLD, &bytes);
  bytes = 2 * (bytes + MPI_BSEND_OVERHEAD);
  void *buffer = malloc(bytes);
  MPI_Buffer_attach(buffer, bytes);
  CHECK_EQ(__enzyme_fwddiff((void *)coupled, 2.0 + rank, 1.0, 1 - rank), 7 + 2 * (3 - rank));
  CHECK_EQ(__enzyme_autodiff((void *)coupled, 2.0 + rank, 1 - rank), 7 + 2 * (2 + rank));
  MPI_Buffer_detach(&buffer, &bytes);
  free(buffer);
  MPI_Finalize();
  return check_done();
}
