// Constants in a shared window can be read, and results be stored after the last call to MPI.
// RANKS: 2
// LEVELS: O2
#include "check.h"
#include <mpi.h>

static void total(double *result, const double *x, const double *table) {
  double term = *x * *x * *table, sum;
  MPI_Allreduce(&term, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  *result = sum;
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  int rank, unit;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  double *table, x = 2 + rank, slope = 0, result, seed = rank == 0;
  MPI_Win window;
  MPI_Aint bytes;
  MPI_Win_allocate_shared(sizeof x, sizeof x, MPI_INFO_NULL, MPI_COMM_WORLD, &table, &window);
  *table = 5 + rank;
  MPI_Win_fence(0, window);
  MPI_Win_shared_query(window, 1 - rank, &bytes, &unit, &table);
  __enzyme_autodiff((void *)total, &result, &seed, &x, &slope, enzyme_const, table);
  CHECK_EQ(slope, 2 * x * (6 - rank));
  MPI_Win_free(&window);
  MPI_Finalize();
  return check_done();
}
