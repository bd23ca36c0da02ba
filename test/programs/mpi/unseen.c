// Ways in which active floats could reach another rank without a call that names them as floats.
// ERROR: 'MPI_Sendrecv' moves active data with a datatype that has no derivative
// ERROR: 'MPI_Exscan' moves active data with a datatype that has no derivative
// ERROR: 'MPI_Bcast_init' may move active data through a persistent request
// ERROR: 'MPI_Get' may move active data
// ERROR: 'MPI_File_read_at' may read active data
// ERROR: 'MPI_Teleport' may move active data
// LEVELS: O2
#include "check.h"
#include <mpi.h>
#include <stdint.h>
#include <string.h>

int MPI_Teleport(void);
int MPI_Bcast_init(void *, int, MPI_Datatype, int, MPI_Comm, MPI_Info, MPI_Request *);

static double unseen(double x, MPI_Request *requests, MPI_Win *window, MPI_File file) {
  double square = x * x, as_integer, fetched, read;
  int64_t sent[2] = {7}, received[2];
  memcpy(&sent[1], &square, sizeof square);
  MPI_Sendrecv(sent, 2, MPI_INT64_T, 0, 0, received, 2, MPI_INT64_T, 0, 0, MPI_COMM_WORLD, // HERE
               MPI_STATUS_IGNORE);
  MPI_Exscan(&square, received, 1, MPI_INT64_T, MPI_BOR, MPI_COMM_WORLD);
  memcpy(&as_integer, &received[1], sizeof as_integer);
  MPI_Bcast_init(&square, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD, MPI_INFO_NULL, requests);
  MPI_Get(&fetched, sizeof fetched, MPI_BYTE, 0, 0, sizeof fetched, MPI_BYTE, *window);
  MPI_File_write_at(file, 0, &square, 1, MPI_DOUBLE, MPI_STATUS_IGNORE);
  MPI_File_read_at(file, 0, &read, 1, MPI_DOUBLE, MPI_STATUS_IGNORE);
  MPI_Teleport();
  return x * as_integer * fetched * read;
}

double request(double x, MPI_Request *requests, MPI_Win *window, MPI_File file) {
  return __enzyme_autodiff((void *)unseen, x, enzyme_const, requests, enzyme_const, window,
                           enzyme_const, file);
}
