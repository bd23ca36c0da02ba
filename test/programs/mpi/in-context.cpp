// Communication among containers and constants, and in requests that differ from rank to rank.
// RANKS: 1 2 4
// LEVELS: O0
#include "check.h"
#include <mpi.h>
#include <vector>

struct Domain {
  int rank, size;
  double weight;
};

// Routines without a rule may move integers and constants, and integers may lie beside active floats.
double weightedNorm(const double *x, int n) {
  Domain own;
  MPI_Comm_rank(MPI_COMM_WORLD, &own.rank);
  MPI_Comm_size(MPI_COMM_WORLD, &own.size);
  double started = MPI_Wtime(), one = 1, before = 0;
  MPI_Scan(&one, &before, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  MPI_Allreduce(MPI_IN_PLACE, &own.size, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
  own.weight = before * x[0];
  std::vector<double> terms(n), all(n * own.size);
  for (int i = 0; i < n; ++i)
    terms[i] = own.weight * x[i];
  MPI_Allgather(terms.data(), n, MPI_DOUBLE, all.data(), n, MPI_DOUBLE, MPI_COMM_WORLD);
  double sum = 0;
  for (double term : all)
    sum += term * term;
  return MPI_Wtime() < started ? 0 : sum / own.size;
}

// The caller's memory is the buffer, or on the root it is not.
double scattered(double *x, int rank) {
  MPI_Scatter(x, 1, MPI_DOUBLE, rank ? x : MPI_IN_PLACE, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD);
  return x[0] * x[0];
}

// Nothing that these two return depends on the other's side, as far as each can see.
void producer(double x) {
  double cube = x * x * x;
  MPI_Send(&cube, 1, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD);
}

double consumer(double y) {
  double cube;
  MPI_Recv(&cube, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  return cube * y;
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  int rank, size;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  double x[] = {0.5 + rank, -1.25}, gradient[2] = {};
  __enzyme_autodiff((void *)weightedNorm, x, gradient, 2);
  for (int i = 0; i < 2; ++i)
    CHECK_FD(gradient[i], pow((rank + 1) * x[0], 2) * (x[0] * x[0] + x[1] * x[1]), x[i]);
  double all[] = {1, 2, 3, 4}, ofAll[4] = {};
  __enzyme_autodiff((void *)scattered, all, ofAll, rank);
  for (int i = 0; i < size; ++i)
    CHECK_EQ(ofAll[i], rank ? 0 : 2 * (i + 1));
  // The other ranks take no part.
  if (rank == 0 && size > 1) {
    CHECK_EQ(__enzyme_autodiff<double>((void *)producer, 2.0), 12 * 5);
    __enzyme_fwddiff((void *)producer, 2.0, 1.0);
  } else if (rank == 1) {
    CHECK_EQ(__enzyme_autodiff<double>((void *)consumer, 5.0), 8);
    CHECK_EQ(__enzyme_fwddiff<double>((void *)consumer, 5.0, 1.0), 12 * 5 + 8);
  }
  MPI_Finalize();
  return check_done();
}
