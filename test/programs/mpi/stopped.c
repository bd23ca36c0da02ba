// What only the run shows to have no derivative stops it. The number of ranks chooses the case.
// RANKS: 1 2 3 4 5 6
// STOPS: 1 'MPI_Sendrecv' has no derivative for this datatype
// STOPS: 2 a receive that the differentiated function starts is not complete
// STOPS: 3 'MPI_Sendrecv' has no derivative for this datatype
// STOPS: 4 'MPI_Bcast' has no derivative for this datatype
// STOPS: 5 a collective that the differentiated function starts is not complete
// STOPS: 6 'MPI_Bcast' has no derivative for this datatype
// LEVELS: O2
#include "check.h"
#include <mpi.h>

static double derived(const double *x, MPI_Datatype type) {
  double y[2];
  MPI_Sendrecv(x, 1, type, 0, 0, y, 2, MPI_DOUBLE, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
  return y[0] * y[1];
}

static double as_integer(double x, MPI_Datatype type) {
  MPI_Bcast(&x, 1, type, 0, MPI_COMM_WORLD);
  return x;
}

static double through_pointer(double *x, MPI_Datatype type) {
  MPI_Bcast(x, 1, type, 0, MPI_COMM_WORLD);
  return *x * *x;
}

static void started(double *x, MPI_Request *request) {
  MPI_Irecv(x, 1, MPI_DOUBLE, 0, 0, MPI_COMM_SELF, request);
}

static void shared(double *x, MPI_Request *request) {
  MPI_Ibcast(x, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD, request);
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  int size;
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  double x[3] = {1, 2, 3}, dx[3] = {0}, apart = 4;
  MPI_Datatype type;
  MPI_Request request;
  MPI_Aint first, second;
  MPI_Get_address(x, &first);
  MPI_Get_address(&apart, &second);
  if (size == 1)
    MPI_Type_contiguous(2 * sizeof *x, MPI_BYTE, &type);
  else
    MPI_Type_create_hindexed_block(2, 1, (MPI_Aint[]){0, second - first}, MPI_DOUBLE, &type);
  MPI_Type_commit(&type);
  if (size == 6)
    __enzyme_autodiff((void *)through_pointer, x, dx, enzyme_const, MPI_INT64_T);
  else if (size == 5)
    __enzyme_fwddiff((void *)shared, x, dx, enzyme_const, &request);
  else if (size == 4)
    __enzyme_autodiff((void *)as_integer, 1.0, enzyme_const, MPI_INT64_T);
  else if (size != 2)
    __enzyme_autodiff((void *)derived, x, dx, enzyme_const, type);
  else
    __enzyme_autodiff((void *)started, x, dx, enzyme_const, &request);
  MPI_Finalize();
}
