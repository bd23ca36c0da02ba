// A time loop with messages of all kinds, on ranks that each have another budget, or none.
// RANKS: 3
#include "differences.h"

#include <stdlib.h>

extern int enzyme_budget;

enum { CELLS = 400, EDGE = 3 };
static volatile int steps = 120, cells = CELLS;
static MPI_Datatype every_other;

struct Strip {
  double *u, *next, halo[2 * EDGE];
  MPI_Request requests[2];
};

__attribute__((noinline)) static double exchange(struct Strip *s, int n) {
  MPI_Irecv(s->halo, 1, every_other, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &s->requests[0]);
  MPI_Isend(s->u + n - EDGE, EDGE, MPI_DOUBLE, right, 0, MPI_COMM_WORLD, &s->requests[1]);
  double from_right;
  MPI_Status status;
  MPI_Sendrecv(s->u, 1, MPI_DOUBLE, left, 1, &from_right, 1, MPI_DOUBLE, right, 1, MPI_COMM_WORLD,
               &status);
  for (int done = 0; !done;)
    MPI_Test(&s->requests[0], &done, MPI_STATUS_IGNORE);
  MPI_Wait(&s->requests[1], MPI_STATUS_IGNORE);
  return from_right * (1 + 0.1 * status.MPI_SOURCE);
}

static double simulate(const double *p) {
  int n = cells;
  struct Strip s = {malloc(n * sizeof *p), malloc(n * sizeof *p), {0, 1, 0, 1, 0, 1}};
  for (int i = 0; i < n; i++)
    s.u[i] = p[i % INPUTS] * cos(0.01 * i);
  double loss = 0;
  for (int step = 0, goes_on = 1; goes_on; step++) {
    double dt = 0.01 / (1 + s.u[5] * s.u[5]) + 0.001 * rank, force = exchange(&s, n);
    MPI_Allreduce(MPI_IN_PLACE, &dt, 1, MPI_DOUBLE, MPI_MIN, MPI_COMM_WORLD);
    for (int i = 0; i < n; i++)
      s.next[i] = s.u[i] + dt * sin(force + s.halo[i % (2 * EDGE)] * s.u[(i + 1) % n]);
    double *old = s.u;
    s.u = s.next, s.next = old;
    if (step % 10 == 0) {
      MPI_Bcast(s.u, 2, MPI_DOUBLE, step % size, MPI_COMM_WORLD);
      MPI_Barrier(MPI_COMM_WORLD);
    }
    loss += dt * s.u[7];
    int is_early = step < steps - rank;
    MPI_Allreduce(&is_early, &goes_on, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
  }
  MPI_Sendrecv_replace(&loss, 1, MPI_DOUBLE, left, 1, right, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  loss *= s.u[0];
  free(s.u);
  free(s.next);
  return loss;
}

int main(int argc, char **argv) {
  start(&argc, &argv);
  MPI_Type_vector(EDGE, 1, 2, MPI_DOUBLE, &every_other);
  MPI_Type_commit(&every_other);
  long budgets[] = {500000, 1000000, 1L << 30};
  CHECK_DERIVATIVES(simulate(x),
                    __enzyme_autodiff((void *)simulate, enzyme_budget, budgets[rank], x, gradient),
                    TANGENT((void *)simulate, x, direction), 1e-6, 1e-6);
  MPI_Type_free(&every_other);
  return finish();
}
