// Upwind advection on a periodic domain whose ghost cell is exchanged by MPI_Sendrecv at every step.
// RANKS: 2
#include "check.h"
#include <mpi.h>
#include <string.h>

enum { LOCAL = 5, GLOBAL = 2 * LOCAL, STEPS = 4 };

// u[0] is the ghost cell.
static void advance(double *u, int cells) {
  for (int i = cells; i >= 1; --i)
    u[i] -= 0.2 * (u[i] * u[i] - u[i - 1] * u[i - 1]);
}

static double cubes(const double *u, int cells) {
  double sum = 0;
  for (int i = 1; i <= cells; ++i)
    sum += u[i] * u[i] * u[i];
  return sum;
}

// The objective is the sum over ranks of this value.
double local_objective(const double *initial, int left, int right) {
  double u[LOCAL + 1];
  memcpy(u + 1, initial, LOCAL * sizeof *u);
  for (int step = 0; step < STEPS; ++step) {
    MPI_Sendrecv(&u[LOCAL], 1, MPI_DOUBLE, right, 0, &u[0], 1, MPI_DOUBLE, left, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    advance(u, LOCAL);
  }
  return cubes(u, LOCAL);
}

static double serial_objective(const double *initial) {
  double u[GLOBAL + 1];
  memcpy(u + 1, initial, GLOBAL * sizeof *u);
  for (int step = 0; step < STEPS; ++step) {
    u[0] = u[GLOBAL];
    advance(u, GLOBAL);
  }
  return cubes(u, GLOBAL);
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  int rank, size;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  double whole[GLOBAL], gradient[LOCAL] = {0}, *mine = whole + rank * LOCAL;
  for (int i = 0; i < GLOBAL; ++i)
    whole[i] = 1 + 0.5 * sin(0.9 * i);
  __enzyme_autodiff((void *)local_objective, enzyme_dup, mine, gradient, enzyme_const,
                    (rank + size - 1) % size, enzyme_const, (rank + 1) % size);
  for (int i = 0; i < LOCAL; ++i)
    CHECK_FD(gradient[i], serial_objective(whole), mine[i]);
  MPI_Finalize();
  return check_done();
}
