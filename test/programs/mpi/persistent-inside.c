// Persistent requests that the function makes itself, with each way to complete them.
// RANKS: 1 3
#include "differences.h"
#include <stdlib.h>

enum { WAIT, WAITALL, WAITANY, WAITSOME, TEST, TESTALL, TESTANY, TESTSOME, WAYS };
static int way;

static void complete(int count, MPI_Request *requests) {
  MPI_Status statuses[4];
  int done = 0, flag, index, some, indices[4];
  while (done < count)
    switch (way) {
    case WAIT:
      MPI_Wait(&requests[done++], statuses);
      break;
    case WAITALL:
      MPI_Waitall(done = count, requests, MPI_STATUSES_IGNORE);
      break;
    case WAITANY:
      MPI_Waitany(count, requests, &index, statuses);
      done += index != MPI_UNDEFINED;
      break;
    case TEST:
      MPI_Test(&requests[done], &flag, MPI_STATUS_IGNORE);
      done += flag;
      break;
    case TESTALL:
      MPI_Testall(count, requests, &flag, statuses);
      done = flag ? count : 0;
      break;
    case TESTANY:
      MPI_Testany(count, requests, &index, &flag, statuses);
      done += flag;
      break;
    default:
      way == WAITSOME ? MPI_Waitsome(count, requests, &some, indices, statuses)
                      : MPI_Testsome(count, requests, &some, indices, MPI_STATUSES_IGNORE);
      done += some;
    }
}

// Each start overwrites cells that the last step has read.
static double diffused(const double *x) {
  double u[INPUTS + 2], next[INPUTS + 2], sum = 0;
  MPI_Request requests[4];
  MPI_Recv_init(&u[0], 1, MPI_DOUBLE, left, 0, MPI_COMM_WORLD, &requests[0]);
  MPI_Recv_init(&u[INPUTS + 1], 1, MPI_DOUBLE, MPI_ANY_SOURCE, 1, MPI_COMM_WORLD, &requests[1]);
  MPI_Send_init(&u[INPUTS], 1, MPI_DOUBLE, right, 0, MPI_COMM_WORLD, &requests[2]);
  MPI_Ssend_init(&u[1], 1, MPI_DOUBLE, left, 1, MPI_COMM_WORLD, &requests[3]);
  for (int i = 0; i < INPUTS; ++i)
    u[i + 1] = x[i];
  for (int step = 0; step < 3; ++step) {
    MPI_Startall(4, requests);
    complete(4, requests);
    for (int i = 1; i <= INPUTS; ++i)
      next[i] = u[i] + 0.3 * sin(u[i - 1] * u[i + 1]);
    for (int i = 1; i <= INPUTS; ++i)
      u[i] = next[i];
  }
  for (int i = 0; i < 4; ++i)
    MPI_Request_free(&requests[i]);
  for (int i = 1; i <= INPUTS; ++i)
    sum += i * u[i] * u[i];
  return sum;
}

// They meet ordinary calls. The datatype is freed at once, and the last send before it is complete.
static double mixed(const double *x) {
  MPI_Request *requests = malloc(3 * sizeof *requests);
  MPI_Datatype even;
  MPI_Type_vector(2, 1, 2, MPI_DOUBLE, &even);
  MPI_Type_commit(&even);
  double pair[2], back, sum = 0;
  MPI_Bsend_init(x, 1, even, right, 2, MPI_COMM_WORLD, &requests[0]);
  MPI_Type_free(&even);
  MPI_Recv_init(&back, 1, MPI_DOUBLE, right, 3, MPI_COMM_WORLD, &requests[1]);
  for (int step = 1; step < 3; ++step) {
    MPI_Start(&requests[0]);
    MPI_Recv(pair, 2, MPI_DOUBLE, left, 2, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Start(&requests[1]);
    double product = step * pair[0] * pair[1];
    MPI_Isend(&product, 1, MPI_DOUBLE, left, 3, MPI_COMM_WORLD, &requests[2]);
    MPI_Request_free(&requests[2]);
    MPI_Status statuses[2];
    MPI_Waitall(2, requests, statuses);
    MPI_Barrier(MPI_COMM_WORLD);
    int count;
    MPI_Get_count(&statuses[1], MPI_DOUBLE, &count);
    sum += count * sin(back * x[1]);
  }
  MPI_Request_free(&requests[0]);
  MPI_Request_free(&requests[1]);
  free(requests);
  return sum;
}

// Forward mode can also ask about a request, and cancel it.
static double polled(const double *x) {
  double received;
  MPI_Request request;
  MPI_Recv_init(&received, 1, MPI_DOUBLE, left, 4, MPI_COMM_WORLD, &request);
  MPI_Start(&request);
  MPI_Send(x, 1, MPI_DOUBLE, right, 4, MPI_COMM_WORLD);
  for (int done = 0; !done;)
    MPI_Request_get_status(request, &done, MPI_STATUS_IGNORE);
  double result = 3 * received;
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Start(&request);
  MPI_Cancel(&request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Request_free(&request);
  return result;
}

int main(int argc, char **argv) {
  start(&argc, &argv);
  static char room[4096];
  MPI_Buffer_attach(room, sizeof room);
  for (way = 0; way < WAYS; ++way)
    CHECK_WIDE(diffused);
  CHECK_WIDE(mixed);
  CHECK_EQ(__enzyme_fwddiff((void *)polled, x, direction), 3 * (1 + left));
  return finish();
}
