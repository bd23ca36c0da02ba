// A message that is packed at one end only. The number of ranks chooses the case.
// RANKS: 1 2 3
// STOPS: 1 is MPI_PACKED at one end and not at the other
// STOPS: 2 is MPI_PACKED at one end and not at the other
// STOPS: 3 is MPI_PACKED at one end and not at the other
// LEVELS: O2
#include "differences.h"

static double one_sided(const double *x) {
  char bytes[64];
  double y[8];
  int position = 0;
  MPI_Request request;
  if (size == 1) {
    MPI_Irecv(bytes, sizeof bytes, MPI_PACKED, left, 0, MPI_COMM_WORLD, &request);
    MPI_Send(x, 2, MPI_DOUBLE, right, 0, MPI_COMM_WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Unpack(bytes, sizeof bytes, &position, y, 2, MPI_DOUBLE, MPI_COMM_WORLD);
  } else if (size == 2) {
    int numbers[16];
    MPI_Pack(&rank, 1, MPI_INT, bytes, sizeof bytes, &position, MPI_COMM_WORLD);
    MPI_Sendrecv(bytes, position, MPI_PACKED, right, 0, numbers, 16, MPI_INT, left, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return x[0] * numbers[0];
  } else {
    MPI_Pack(x, 2, MPI_DOUBLE, bytes, sizeof bytes, &position, MPI_COMM_WORLD);
    MPI_Sendrecv(bytes, position, MPI_PACKED, right, 0, y, 8, MPI_DOUBLE, left, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
  }
  return y[0] * y[1];
}

int main(int argc, char **argv) {
  start(&argc, &argv);
  if (size == 3)
    __enzyme_autodiff((void *)one_sided, x, gradient);
  else
    __enzyme_fwddiff((void *)one_sided, x, direction);
  return finish();
}
