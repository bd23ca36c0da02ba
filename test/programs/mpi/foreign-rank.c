// The last rank starts MPI as a program without Kinase does, and takes no part in the gradient.
// RANKS: 3
// LEVELS: O2
#include "check.h"
#include <mpi.h>
#include <stdlib.h>

static double coupled(double x, int peer) {
  double mine = x * x, theirs;
  MPI_Sendrecv(&mine, 1, MPI_DOUBLE, peer, 0, &theirs, 1, MPI_DOUBLE, MPI_ANY_SOURCE, MPI_ANY_TAG,
               MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  return x * theirs;
}

int main(int argc, char **argv) {
  const char *launched = getenv("PMI_RANK") ? getenv("PMI_RANK") : getenv("OMPI_COMM_WORLD_RANK");
  int rank = atoi(launched), count = 1;
  rank == 2 ? PMPI_Init(&argc, &argv) : MPI_Init(&argc, &argv);
  MPI_Allreduce(MPI_IN_PLACE, &count, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  CHECK_EQ(count, 3);
  double x = 2 + rank, other = 3 - rank;
  if (rank < 2)
    CHECK_EQ(__enzyme_autodiff((void *)coupled, x, 1 - rank), other * other + 2 * x * other);
  MPI_Finalize();
  return check_done();
}
