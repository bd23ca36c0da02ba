// A float that another rank reads from a shared window would lose its derivative.
// FLAGS: -g
// ERROR: active data is stored where other ranks may read it
#include "check.h"
#include <mpi.h>

static double coupled(double x, double *mine, const double *theirs) {
  *mine = x * x; // HERE
  MPI_Barrier(MPI_COMM_WORLD);
  return x * *theirs;
}

double slope(double x, int peer) {
  double *mine, *theirs;
  MPI_Win window;
  MPI_Aint bytes;
  int unit;
  MPI_Win_allocate_shared(sizeof x, sizeof x, MPI_INFO_NULL, MPI_COMM_WORLD, &mine, &window);
  MPI_Win_shared_query(window, peer, &bytes, &unit, &theirs);
  return __enzyme_autodiff((void *)coupled, x, enzyme_const, mine, enzyme_const, theirs);
}
