// Explicit heat conduction that swaps two heap buffers at every step, differentiated by the conductivities.
#include "check.h"
#include <stdlib.h>
#include <string.h>

double sensor_misfit(const double *conductivity, const double *initial, int n, int steps) {
  double *u = malloc(n * sizeof *u), *next = calloc(n, sizeof *next), misfit = 0;
  memcpy(u, initial, n * sizeof *u);
  for (int step = 0; step < steps; ++step) {
    next[0] = 1;
    for (int i = 1; i < n - 1; ++i)
      next[i] =
          u[i] + conductivity[i] * (u[i + 1] - u[i]) - conductivity[i - 1] * (u[i] - u[i - 1]);
    next[n - 1] = next[n - 2];
    double *previous = u;
    u = next;
    next = previous;
    if (step % 10 == 9)
      misfit += (u[n / 2] - 0.1) * (u[n / 2] - 0.1);
  }
  free(u);
  free(next);
  return misfit;
}

int main(void) {
  enum { N = 16, STEPS = 101 };
  double k[N], dk[N] = {0}, direction[N] = {0}, initial[N];
  for (int i = 0; i < N; ++i) {
    k[i] = 0.3 + 0.1 * sin(i);
    initial[i] = exp(-0.5 * i);
  }
  __enzyme_autodiff((void *)sensor_misfit, enzyme_dup, k, dk, enzyme_const, initial, enzyme_const,
                    N, enzyme_const, STEPS);
  for (int i = 0; i < N; ++i)
    CHECK_FD(dk[i], sensor_misfit(k, initial, N, STEPS), k[i]);

  direction[3] = 1;
  double slope = __enzyme_fwddiff((void *)sensor_misfit, enzyme_dup, k, direction, enzyme_const,
                                  initial, enzyme_const, N, enzyme_const, STEPS);
  CHECK_FD(slope, sensor_misfit(k, initial, N, STEPS), k[3]);
  return check_done();
}
