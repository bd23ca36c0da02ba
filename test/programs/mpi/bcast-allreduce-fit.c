// Parameters broadcast from rank 0 and a misfit over distributed data summed by MPI_Allreduce.
// RANKS: 2
#include "check.h"
#include <mpi.h>

enum { POINTS = 10 };

static double squared_error(const double *p, int point) {
  double t = 0.3 * point, error = p[0] * exp(-p[1] * t) - 1 / (1 + t);
  return error * error;
}

void distributed_misfit(double *p, double *misfit) {
  int rank, size;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  MPI_Bcast(p, 2, MPI_DOUBLE, 0, MPI_COMM_WORLD);
  double mine = 0, total;
  for (int point = rank; point < POINTS; point += size)
    mine += squared_error(p, point);
  MPI_Allreduce(&mine, &total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  *misfit = sqrt(total);
}

static double serial_misfit(const double *p) {
  double total = 0;
  for (int point = 0; point < POINTS; ++point)
    total += squared_error(p, point);
  return sqrt(total);
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  int rank;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  double p[2] = {0}, dp[2] = {0}, misfit;
  if (rank == 0)
    p[0] = 1.2, p[1] = 0.7;
  // Every rank holds a copy of the one result, so only one copy is seeded.
  double seed = rank == 0;
  __enzyme_autodiff((void *)distributed_misfit, enzyme_dup, p, dp, enzyme_dup, &misfit, &seed);
  double at[] = {1.2, 0.7};
  for (int i = 0; i < 2; ++i)
    CHECK_FD(dp[i], (rank == 0) * serial_misfit(at), at[i]);

  double direction[] = {0, rank == 0}, slope = 0;
  __enzyme_fwddiff((void *)distributed_misfit, enzyme_dup, p, direction, enzyme_dup, &misfit,
                   &slope);
  CHECK_FD(slope, serial_misfit(at), at[1]);
  MPI_Finalize();
  return check_done();
}
