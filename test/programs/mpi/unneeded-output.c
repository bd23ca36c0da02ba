// A result that the caller does not need may be null, also where a collective writes it.
// RANKS: 2
#include "check.h"
#include <mpi.h>

static void total(double *sum, const double *x) {
  double square = *x * *x;
  MPI_Allreduce(&square, sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

int main(int count, char **words) {
  int rank;
  MPI_Init(&count, &words);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  double x = 3 + rank, slope = 0, seed = rank == 0;
  __enzyme_autodiff(total, enzyme_dupnoneed, NULL, &seed, &x, &slope);
  CHECK_EQ(slope, 2 * x);
  MPI_Finalize();
  return check_done();
}
