// The steps have parallel regions.
// FLAGS: -fopenmp
#include "budget.h"

static double relaxed(double x, int count) {
  double a[CELLS], b[CELLS], *u = a, *next = b, loss = 0;
  int n = cells;
  start(u, x);
  for (int step = 0; step < count; step++) {
    double energy = 0;
#pragma omp parallel for num_threads(2) reduction(+ : energy)
    for (int i = 0; i < n; i++) {
      next[i] = u[i] + 0.001 * x * sin(u[(i + 1) % n] * u[i]);
      energy += next[i] * next[i];
    }
    double *old = u;
    u = next, next = old;
    loss += energy / count;
  }
  return loss;
}

int main(void) {
  CHECK_WITHIN_BUDGET(relaxed);
  return check_done();
}
