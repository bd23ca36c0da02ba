// A request under a budget that its whole tape would exceed many times over.
#ifndef KINASE_TEST_BUDGET_H
#define KINASE_TEST_BUDGET_H

#include "check.h"

CHECK_MARKER enzyme_budget;

enum { CELLS = 64, STEPS = 3000, BUDGET = 600000 };

#ifdef __cplusplus
#define GRADIENT __enzyme_autodiff<double>
#else
#define GRADIENT __enzyme_autodiff
#endif

// `f` takes a double and the number of steps.
#define SLOPE(f, x) GRADIENT((void *)f, enzyme_budget, BUDGET, x, steps)
#define CHECK_WITHIN_BUDGET(f)                                                                     \
  do {                                                                                             \
    double x = 0.7;                                                                                \
    CHECK_FD(SLOPE(f, x), f(x, steps), x);                                                         \
  } while (0)

static volatile int steps = STEPS, cells = CELLS;

static inline void start(double *u, double x) {
  for (int i = 0, n = cells; i < n; i++)
    u[i] = sin(i + x);
}

// One step of a nonlinear wave on a ring.
static inline void advance(const double *u, double *next, double x, int n) {
  for (int i = 0; i < n; i++) {
    double left = u[i ? i - 1 : n - 1];
    next[i] = u[i] + 0.001 * x * (left * left - u[i] * u[i] * u[i]);
  }
}

static inline double total(const double *u) {
  double sum = 0;
  for (int i = 0, n = cells; i < n; i++)
    sum += u[i] * u[i];
  return sum;
}

#endif
