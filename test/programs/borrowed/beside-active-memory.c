// One pointer leads to the caller's active memory at times, and to scratch without a shadow at
// others.
#include "check.h"
#include <string.h>

enum { N = 6 };

// The two arrays take turns, so the input is overwritten.
static double swapped(double *u, double *next, int n, int steps) {
  for (int step = 0; step < steps; step++) {
    for (int i = 0; i < n; i++)
      next[i] = sin(u[i]) + 0.5 * u[(i + 1) % n];
    double *old = u;
    u = next;
    next = old;
  }
  return u[0] * u[n - 1];
}

// The first step reads the input, and all others read the scratch.
static double layered(double *x, double *scratch, int n, int steps) {
  const double *in = x;
  for (int step = 0; step < steps; step++) {
    double *out = scratch + step % 2 * n;
    for (int i = 0; i < n; i++)
      out[i] = tanh(in[i]) + 0.5 * in[n - 1 - i];
    in = out;
  }
  double last[n];
  memcpy(last, in, sizeof last);
  return last[0] * last[n - 1];
}

static double on_copy(double (*f)(double *, double *, int, int), const double *x, int steps) {
  double copy[N], scratch[2 * N];
  memcpy(copy, x, sizeof copy);
  return f(copy, scratch, N, steps);
}

#define CHECK_BOTH(f)                                                                              \
  for (int steps = 0; steps < 4; steps++) {                                                        \
    double u[N], du[N] = {0}, direction[N] = {1};                                                  \
    memcpy(u, x, sizeof u);                                                                        \
    __enzyme_autodiff((void *)f, u, du, enzyme_const, scratch, n, steps);                          \
    for (int i = 0; i < N; i++)                                                                    \
      CHECK_FD(du[i], on_copy(f, x, steps), x[i]);                                                 \
    memcpy(u, x, sizeof u);                                                                        \
    CHECK_EQ(__enzyme_fwddiff((void *)f, u, direction, enzyme_const, scratch, n, steps), du[0]);   \
  }

int main(int argc, char **argv) {
  double x[N] = {0.3, -0.8, 0.5, 0.1, 0.9, -0.4}, scratch[2 * N];
  int n = N + 1 - argc;
  CHECK_BOTH(swapped)
  CHECK_BOTH(layered)
  return check_done();
}
