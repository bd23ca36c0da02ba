// Nonlinear diffusion on a ring of ranks, each with the same number of cells. Prints the most that
// any rank sends in the function and in its gradient, and the most memory that its tape takes.
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <string.h>

double __enzyme_autodiff(void *, ...);

enum { CELLS = 256, HALO = 2, STEPS = 50 };
enum { MESSAGES, BYTES, ALLOCATED, COUNTERS };
static long counters[COUNTERS];

// The profiling interface shows all messages, and the linker's --wrap this file's allocations.
int MPI_Isend(const void *data, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm,
              MPI_Request *request) {
  int width;
  MPI_Type_size(type, &width);
  counters[MESSAGES] += 1;
  counters[BYTES] += (long)count * width;
  return PMPI_Isend(data, count, type, peer, tag, comm, request);
}

void *__real_malloc(size_t bytes);
void *__wrap_malloc(size_t bytes) {
  counters[ALLOCATED] += (long)bytes;
  return __real_malloc(bytes);
}

static double diffuse(const double *initial, int left, int right) {
  double u[CELLS + 2 * HALO], next[CELLS], sum = 0;
  memcpy(u + HALO, initial, sizeof next);
  for (int step = 0; step < STEPS; ++step) {
    MPI_Request requests[4];
    MPI_Irecv(u, HALO, MPI_DOUBLE, left, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Irecv(u + HALO + CELLS, HALO, MPI_DOUBLE, right, 1, MPI_COMM_WORLD, &requests[1]);
    MPI_Isend(u + CELLS, HALO, MPI_DOUBLE, right, 0, MPI_COMM_WORLD, &requests[2]);
    MPI_Isend(u + HALO, HALO, MPI_DOUBLE, left, 1, MPI_COMM_WORLD, &requests[3]);
    MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
    for (int i = 0; i < CELLS; ++i) {
      const double *at = u + HALO + i;
      next[i] = at[0] + 0.05 * (at[-2] * at[-1] - 2 * at[0] * at[0] + at[1] * at[2]);
    }
    memcpy(u + HALO, next, sizeof next);
  }
  for (int i = 0; i < CELLS; ++i)
    sum += u[HALO + i] * u[HALO + i];
  return sum;
}

static void report(const char *name, int rank) {
  long most[COUNTERS];
  MPI_Reduce(counters, most, COUNTERS, MPI_LONG, MPI_MAX, 0, MPI_COMM_WORLD);
  if (rank == 0)
    printf("%s %ld %ld %ld\n", name, most[MESSAGES], most[BYTES], most[ALLOCATED]);
  memset(counters, 0, sizeof counters);
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  int rank, size;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  int left = (rank + size - 1) % size, right = (rank + 1) % size;
  double u[CELLS], gradient[CELLS] = {0};
  for (int i = 0; i < CELLS; ++i)
    u[i] = 1 + 0.5 * cos(1.1 * (rank * CELLS + i));
  double sum = diffuse(u, left, right);
  report("function", rank);
  __enzyme_autodiff((void *)diffuse, u, gradient, left, right);
  report("gradient", rank);

  // The slope by the first cell of the first rank, against a difference.
  const double step = 1e-6;
  u[0] += rank == 0 ? step : 0;
  double slope = (diffuse(u, left, right) - sum) / step;
  MPI_Allreduce(MPI_IN_PLACE, &slope, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  MPI_Finalize();
  return rank == 0 && !(fabs(slope / gradient[0] - 1) < 1e-4);
}
