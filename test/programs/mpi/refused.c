// What has no derivative through MPI, in one message each.
// ERROR: 'MPI_Reduce_local' may move active data, and has no rule
// ERROR: 'MPI_Scan' has no derivative for this operation
// ERROR: 'MPI_Send' moves active data with a datatype that has no derivative
// ERROR: 'MPI_Allreduce' has no derivative for this operation
// ERROR: the derivative can't follow the requests that 'MPI_Cancel' completes
// ERROR: active data is stored in constant memory and read back
// ERROR: packed bytes that hold active floats are copied as integers
// ERROR: a derivative that communicates through MPI can't be differentiated again
// LEVELS: O2
#include "check.h"
#include <mpi.h>

static double refused(double x, double *constant) {
  double scanned, product, received;
  MPI_Request request;
  double sum = 1;
  MPI_Reduce_local(&x, &sum, 1, MPI_DOUBLE, MPI_SUM); // HERE
  MPI_Scan(&sum, &scanned, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  double lost = 2 * x;
  MPI_Send(&lost, sizeof lost, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
  MPI_Allreduce(&x, &product, 1, MPI_DOUBLE, MPI_PROD, MPI_COMM_WORLD);
  MPI_Irecv(&received, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, &request);
  MPI_Cancel(&request);
  MPI_Bcast(constant, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD);
  return scanned + product + received * *constant;
}

static double copied(double x, int length) {
  char bytes[16], copy[16];
  MPI_Pack(&x, 1, MPI_DOUBLE, bytes, sizeof bytes, &(int){0}, MPI_COMM_WORLD);
  int checksum = 0;
  for (int i = 0; i < length; ++i)
    checksum += copy[i] = bytes[i];
  printf("%d", checksum);
  MPI_Unpack(copy, length, &(int){0}, &x, 1, MPI_DOUBLE, MPI_COMM_WORLD);
  return x;
}

static double total(double x) {
  MPI_Allreduce(MPI_IN_PLACE, &x, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  return x * x;
}

static double slope(double x) { return __enzyme_autodiff((void *)total, x); }

double requests(double x, double *constant) {
  return __enzyme_autodiff((void *)refused, x, enzyme_const, constant) +
         __enzyme_autodiff((void *)copied, x, (int)x) + __enzyme_fwddiff((void *)slope, x, 1.0);
}
