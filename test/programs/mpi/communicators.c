// Communicators that are made and freed in each step, more often than a library could hold them.
// RANKS: 1 2
// LEVELS: O2
#include "check.h"
#include <mpi.h>

static double total(double x, int rank, int size, int steps) {
  double sum = 0;
  for (int step = 0; step < steps; ++step) {
    MPI_Comm group;
    MPI_Request request;
    MPI_Comm_split(MPI_COMM_WORLD, 0, step % 2 ? -rank : rank, &group);
    int peer = step % 2 ? rank : size - 1 - rank;
    double mine = x * x, all, theirs;
    MPI_Allreduce(&mine, &all, 1, MPI_DOUBLE, MPI_SUM, group);
    MPI_Irecv(&theirs, 1, MPI_DOUBLE, peer, 0, group, &request);
    MPI_Send(&x, 1, MPI_DOUBLE, peer, 0, group);
    if (step == 2)
      MPI_Comm_free(&group);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (step != 2)
      MPI_Comm_free(&group);
    sum += all + step * theirs;
  }
  return sum;
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  int rank, size;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  int steps = size == 1 ? 2100 : 6;
  double x = 1.5 + rank;
  CHECK_EQ(__enzyme_autodiff((void *)total, x, rank, size, steps),
           2 * x * size * steps + steps * (steps - 1) / 2.0);
  MPI_Finalize();
  return check_done();
}
