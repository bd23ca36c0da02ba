// Active data may be written to a file, as long as the function does not read it back.
// RANKS: 2
// LEVELS: O2
#include "check.h"
#include <mpi.h>

static double cube(double x, MPI_File file, int rank) {
  double square = x * x;
  MPI_Status status;
  int count;
  MPI_File_write_at_all(file, rank * sizeof square, &square, 1, MPI_DOUBLE, &status);
  MPI_Allreduce(&rank, &count, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
  return square * x * count;
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  int rank;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  char path[4096];
  snprintf(path, sizeof path, "%s.data", argv[0]);
  MPI_File file;
  MPI_File_open(MPI_COMM_WORLD, path, MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
  CHECK_EQ(__enzyme_autodiff((void *)cube, 2.0, enzyme_const, file, rank), 12);
  MPI_File_close(&file);
  MPI_Finalize();
  return check_done();
}
