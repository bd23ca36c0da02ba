// Another source file has made the window. A fence with no one-sided call shows that it is shared.
// FLAGS: -g
// LEVELS: O2
// ERROR: active data is stored where other ranks may read it
#include "check.h"
#include <mpi.h>

static double coupled(double x, double *mine, const double *theirs, const MPI_Win *window) {
  *mine = x * x; // HERE
  MPI_Win_fence(0, *window);
  return x * *theirs;
}

double slope(double x, double *mine, const double *theirs, const MPI_Win *window) {
  return __enzyme_autodiff((void *)coupled, x, enzyme_const, mine, enzyme_const, theirs,
                           enzyme_const, window);
}
