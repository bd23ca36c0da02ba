// Nonlinear diffusion whose halo exchange by MPI_Isend, MPI_Irecv and MPI_Waitall overlaps the interior update.
// RANKS: 2
#include "check.h"
#include <mpi.h>
#include <string.h>

enum { LOCAL = 6, GLOBAL = 2 * LOCAL, STEPS = 3 };

static double updated(double left, double centre, double right) {
  return centre + 0.1 * (left * left - 2 * centre * centre + right * right);
}

// The objective is the sum over ranks of this value.
double local_objective(const double *initial, int left, int right) {
  double u[LOCAL + 2], next[LOCAL + 2], sum = 0;
  memcpy(u + 1, initial, LOCAL * sizeof *u);
  for (int step = 0; step < STEPS; ++step) {
    MPI_Request requests[4];
    MPI_Irecv(&u[0], 1, MPI_DOUBLE, left, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Irecv(&u[LOCAL + 1], 1, MPI_DOUBLE, right, 1, MPI_COMM_WORLD, &requests[1]);
    MPI_Isend(&u[LOCAL], 1, MPI_DOUBLE, right, 0, MPI_COMM_WORLD, &requests[2]);
    MPI_Isend(&u[1], 1, MPI_DOUBLE, left, 1, MPI_COMM_WORLD, &requests[3]);
    for (int i = 2; i < LOCAL; ++i)
      next[i] = updated(u[i - 1], u[i], u[i + 1]);
    MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
    next[1] = updated(u[0], u[1], u[2]);
    next[LOCAL] = updated(u[LOCAL - 1], u[LOCAL], u[LOCAL + 1]);
    memcpy(u + 1, next + 1, LOCAL * sizeof *u);
  }
  for (int i = 1; i <= LOCAL; ++i)
    sum += u[i] * u[i];
  return sum;
}

static double serial_objective(const double *initial) {
  double u[GLOBAL], next[GLOBAL], sum = 0;
  memcpy(u, initial, sizeof u);
  for (int step = 0; step < STEPS; ++step) {
    for (int i = 0; i < GLOBAL; ++i)
      next[i] = updated(u[(i + GLOBAL - 1) % GLOBAL], u[i], u[(i + 1) % GLOBAL]);
    memcpy(u, next, sizeof u);
  }
  for (int i = 0; i < GLOBAL; ++i)
    sum += u[i] * u[i];
  return sum;
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  int rank, size;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  double whole[GLOBAL], gradient[LOCAL] = {0}, *mine = whole + rank * LOCAL;
  for (int i = 0; i < GLOBAL; ++i)
    whole[i] = 1 + 0.5 * cos(1.1 * i);
  __enzyme_autodiff((void *)local_objective, enzyme_dup, mine, gradient, enzyme_const,
                    (rank + size - 1) % size, enzyme_const, (rank + 1) % size);
  for (int i = 0; i < LOCAL; ++i)
    CHECK_FD(gradient[i], serial_objective(whole), mine[i]);
  MPI_Finalize();
  return check_done();
}
