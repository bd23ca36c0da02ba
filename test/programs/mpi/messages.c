// Sends and receives, with wildcards, null ranks and requests, in both modes. Each scheme moves
// values between ranks in a way that a serial formula can state.
// RANKS: 1 2 4
// LEVELS: O2
#include "check.h"
#include <mpi.h>

enum { MOST_RANKS = 4, LOCAL = 4, LONG = 50000 };
static int rank, size;
static MPI_Comm twin, mirrored;

typedef double state[MOST_RANKS][LOCAL];

static double score(const double *y) {
  double sum = 0;
  for (int i = 0; i < LOCAL; ++i)
    sum += sin(y[i] * (1 + i));
  return sum;
}

// Blocking calls along an open chain. The message is shorter than the room for it.
static double chain(const double *x) {
  double y[LOCAL] = {x[0], x[1], x[2], x[3]};
  MPI_Status status;
  int count;
  MPI_Recv(y, LOCAL, MPI_DOUBLE, rank ? rank - 1 : MPI_PROC_NULL, 7, MPI_COMM_WORLD, &status);
  MPI_Get_count(&status, MPI_DOUBLE, &count);
  double onward[] = {y[0] * x[1], y[1] + x[2] * count};
  MPI_Ssend(onward, 2, MPI_DOUBLE, rank + 1 < size ? rank + 1 : MPI_PROC_NULL, 7, MPI_COMM_WORLD);
  return score(y);
}

static double chain_model(state x, int own) {
  double y[LOCAL] = {x[0][0], x[0][1], x[own][2], x[own][3]};
  for (int r = 0; r < own; ++r)
    y[0] *= x[r][1], y[1] += x[r][2] * (r ? 2 : 0);
  return score(y);
}

// The first rank takes anything, while the others are already in their reverse sweeps. It has sent
// to them, so their adjoints are on the way. One of them sends a constant.
static double farm(const double *x) {
  static const double constant = 0.25;
  double y[LOCAL] = {x[0], x[1], x[2], x[3]};
  if (rank) {
    MPI_Recv(&y[1], 1, MPI_DOUBLE, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    double product = y[1] * x[0];
    MPI_Send(rank == 2 ? &constant : &product, 1, MPI_DOUBLE, 0, rank, MPI_COMM_WORLD);
    return score(y);
  }
  for (int other = 1; other < size; ++other)
    MPI_Send(&x[other], 1, MPI_DOUBLE, other, 0, MPI_COMM_WORLD);
  for (int other = 1; other < size; ++other) {
    double answer;
    MPI_Status status;
    MPI_Recv(&answer, 1, MPI_DOUBLE, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &status);
    y[status.MPI_SOURCE] = answer * status.MPI_TAG;
  }
  return score(y);
}

static double farm_model(state x, int own) {
  double y[LOCAL] = {x[own][0], own ? x[0][own] : x[0][1], x[own][2], x[own][3]};
  for (int other = 1; other < size && !own; ++other)
    y[other] = other * (other == 2 ? 0.25 : x[0][other] * x[other][0]);
  return score(y);
}

// These schemes all give each rank the values of the one to its left.
static int left(int own) { return (own + size - 1) % size; }
static int right(void) { return (rank + 1) % size; }
static double ring_model(state x, int own) { return score(x[left(own)]) * x[own][0]; }

// Messages with one tag are completed in another order than they were started in.
static double shuffled(const double *x) {
  double y[LOCAL];
  MPI_Request sends[LOCAL], receives[LOCAL];
  for (int i = 0; i < LOCAL; ++i) {
    MPI_Irecv(&y[i], 1, MPI_DOUBLE, i % 2 ? left(rank) : MPI_ANY_SOURCE, 0, MPI_COMM_WORLD,
              &receives[i]);
    MPI_Isend(&x[i], 1, MPI_DOUBLE, right(), 0, MPI_COMM_WORLD, &sends[i]);
  }
  MPI_Wait(&receives[2], MPI_STATUS_IGNORE);
  for (int done = 0; !done;)
    MPI_Test(&receives[3], &done, MPI_STATUS_IGNORE);
  for (int i = 0, which; i < 2; ++i)
    MPI_Waitany(LOCAL, receives, &which, MPI_STATUS_IGNORE);
  MPI_Waitall(LOCAL, sends, MPI_STATUSES_IGNORE);
  return score(y) * x[0];
}

// One tag on three communicators, received in another order than it is sent. Integers go along.
static double crossed(const double *x) {
  double y[LOCAL];
  int index = 3, place;
  MPI_Request requests[4];
  MPI_Isend(&x[0], 1, MPI_DOUBLE, right(), 0, MPI_COMM_WORLD, &requests[0]);
  MPI_Isend(&x[1], 1, MPI_DOUBLE, right(), 0, twin, &requests[1]);
  MPI_Isend(&x[2], 1, MPI_DOUBLE, size - 1 - right(), 0, mirrored, &requests[2]);
  MPI_Isend(&index, 1, MPI_INT, right(), 0, MPI_COMM_WORLD, &requests[3]);
  MPI_Recv(&y[2], 1, MPI_DOUBLE, size - 1 - left(rank), 0, mirrored, MPI_STATUS_IGNORE);
  MPI_Recv(&y[1], 1, MPI_DOUBLE, left(rank), 0, twin, MPI_STATUS_IGNORE);
  MPI_Recv(&y[0], 1, MPI_DOUBLE, left(rank), 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Recv(&place, 1, MPI_INT, left(rank), 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Status statuses[4];
  MPI_Waitall(4, requests, statuses);
  MPI_Sendrecv(&x[3], 1, MPI_DOUBLE, right(), 1, &y[place], 1, MPI_DOUBLE, MPI_ANY_SOURCE, 1,
               MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  return score(y) * x[0];
}

// No library buffers messages of this length, so adjoints that blocked would never arrive.
static double bulky(const double *x) {
  float out[LONG], in[LONG];
  double y[LOCAL];
  for (int i = 0; i < LONG; ++i)
    out[i] = (float)x[i % LOCAL];
  MPI_Request request;
  MPI_Irecv(in, LONG, MPI_FLOAT, left(rank), 0, MPI_COMM_WORLD, &request);
  MPI_Send(out, LONG, MPI_FLOAT, right(), 0, MPI_COMM_WORLD);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  for (int i = 0; i < LOCAL; ++i)
    y[i] = in[LONG - LOCAL + i];
  return score(y) * x[0];
}

static double total(double model(state, int), state x) {
  double sum = 0;
  for (int own = 0; own < size; ++own)
    sum += model(x, own);
  return sum;
}

static state at;
static double direction[LOCAL], gradient[LOCAL];

static void compare(double model(state, int), double tangent, double tolerance) {
  double slope = 0;
  for (int i = 0; i < LOCAL; ++i) {
    CHECK_NEAR(gradient[i], CHECK_SLOPE(total(model, at), at[rank][i], 1e-6), tolerance);
    gradient[i] = 0;
    for (int other = 0; other < size; ++other)
      slope += (1 + other - 0.4 * i) * CHECK_SLOPE(model(at, rank), at[other][i], 1e-6);
  }
  CHECK_NEAR(tangent, slope, tolerance);
}

// The barriers keep one scheme's wildcards from another's messages.
#define CHECK_SCHEME(scheme, model, tolerance)                                                     \
  do {                                                                                             \
    __enzyme_autodiff((void *)(scheme), at[rank], gradient);                                       \
    MPI_Barrier(MPI_COMM_WORLD);                                                                   \
    compare(model, __enzyme_fwddiff((void *)(scheme), at[rank], direction), tolerance);            \
    MPI_Barrier(MPI_COMM_WORLD);                                                                   \
  } while (0)

int main(int argc, char **argv) {
  int provided;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  MPI_Comm_dup(MPI_COMM_WORLD, &twin);
  MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &mirrored);
  for (int i = 0; i < LOCAL; ++i) {
    direction[i] = 1 + rank - 0.4 * i;
    for (int other = 0; other < MOST_RANKS; ++other)
      at[other][i] = sin(1.7 * other * other + 0.9 * i * (other + 1) + 0.4);
  }
  CHECK_SCHEME(chain, chain_model, 1e-7);
  CHECK_SCHEME(farm, farm_model, 1e-7);
  CHECK_SCHEME(shuffled, ring_model, 1e-7);
  CHECK_SCHEME(crossed, ring_model, 1e-7);
  CHECK_SCHEME(bulky, ring_model, 1e-4);
  MPI_Finalize();
  return check_done();
}
