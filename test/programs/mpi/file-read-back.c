// A float that MPI writes to a file and the C library reads again has lost its derivative.
// FLAGS: -g
// ERROR: active data passes through 'MPI_File_write'
// LEVELS: O2
#include "check.h"
#include <mpi.h>

static double cube(double x, MPI_File file, FILE *same) {
  double square = x * x, read;
  MPI_File_write(file, &square, 1, MPI_DOUBLE, MPI_STATUS_IGNORE); // HERE
  fread(&read, sizeof read, 1, same);
  return read * x;
}

double slope(double x, MPI_File file, FILE *same) {
  return __enzyme_autodiff((void *)cube, x, enzyme_const, file, enzyme_const, same);
}
