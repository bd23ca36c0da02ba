// Collectives that do not block, among messages and blocking ones, completed in any order.
// RANKS: 1 3
// LEVELS: O2
#include "differences.h"

enum { MOST_RANKS = 3 };

// Even ranks wait in one order and odd ones in the other. A blocking collective comes in between.
static double overlapped(const double *x) {
  double terms[2] = {x[0] * x[1], x[2]}, sums[2], least = x[3], shared = x[1] * x[3], total;
  MPI_Request requests[3];
  MPI_Iallreduce(terms, sums, 2, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD, &requests[0]);
  MPI_Iallreduce(MPI_IN_PLACE, &least, 1, MPI_DOUBLE, MPI_MIN, MPI_COMM_WORLD, &requests[1]);
  MPI_Ibcast(&shared, 1, MPI_DOUBLE, size - 1, MPI_COMM_WORLD, &requests[2]);
  MPI_Wait(&requests[rank % 2 ? 0 : 2], MPI_STATUS_IGNORE);
  MPI_Allreduce(rank % 2 ? sums : &shared, &total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  for (int done = 0; !done;)
    MPI_Testall(3, requests, &done, MPI_STATUSES_IGNORE);
  return sin(sums[0]) * sums[1] + least * shared * sin(total + rank);
}

// Each rank can start the collective only when the one before it has.
static double chained(const double *x) {
  double carried = x[0], all[MOST_RANKS], sum = 0;
  MPI_Request request;
  if (rank > 0)
    MPI_Recv(&carried, 1, MPI_DOUBLE, left, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  carried *= x[1];
  MPI_Iallgather(&carried, 1, MPI_DOUBLE, all, 1, MPI_DOUBLE, MPI_COMM_WORLD, &request);
  if (rank < size - 1)
    MPI_Ssend(&carried, 1, MPI_DOUBLE, right, 0, MPI_COMM_WORLD);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  for (int other = 0; other < size; ++other)
    sum += sin(all[other] * x[2 + other % 2]);
  return sum;
}

static double all_at_once(const double *x) {
  int counts[MOST_RANKS] = {1, 2, 1}, starts[MOST_RANKS] = {3, 1, 0};
  double y[4][INPUTS] = {{0}}, sum = 0;
  MPI_Request requests[4];
  MPI_Iscan(x, y[0], 2, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD, &requests[0]);
  MPI_Ialltoall(x, 1, MPI_DOUBLE, y[1], 1, MPI_DOUBLE, MPI_COMM_WORLD, &requests[1]);
  MPI_Igatherv(x, counts[rank], MPI_DOUBLE, y[2], counts, starts, MPI_DOUBLE, 0, MPI_COMM_WORLD,
               &requests[2]);
  MPI_Ireduce_scatter(x, y[3], counts, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD, &requests[3]);
  for (int index, done = 0; done < 4; ++done) {
    MPI_Waitany(4, requests, &index, MPI_STATUS_IGNORE);
    for (int i = 0; i < INPUTS; ++i)
      sum += sin(y[index][i] * (1 + i + index));
  }
  return sum;
}

int main(int argc, char **argv) {
  start(&argc, &argv);
  CHECK_WIDE(overlapped);
  CHECK_WIDE(chained);
  CHECK_WIDE(all_at_once);
  return finish();
}
