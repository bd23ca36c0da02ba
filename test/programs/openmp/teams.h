// Checks both derivatives of a parallel function at 1, 2 and 8 threads.
#ifndef KINASE_TEST_TEAMS_H
#define KINASE_TEST_TEAMS_H

#include "check.h"
#include "passive.h"

#include <omp.h>
#include <stdlib.h>
#include <string.h>

enum { N = 48 };
static const int team_sizes[] = {1, 2, 8};

static inline double *start(double *x) {
  for (int i = 0; i < N; i++)
    x[i] = 1 + 0.5 * sin(1.7 * i + 0.3);
  return x;
}

// The function may overwrite its input.
typedef double Function(double *x, int n);
typedef double Derivative(double *x, double *dx, int n);

static inline double moved(Function *f, int i, double step) {
  double x[N];
  start(x)[i] += step;
  return f(x, N);
}

// The reference is by central differences, on one thread.
static inline void check_teams(Function *f, Derivative *gradient, Derivative *tangent,
                               const char *name, int line) {
  const double step = 1e-4;
  double want[N], slope = 0, x[N], dx[N];
  omp_set_num_threads(1);
  for (int i = 0; i < N; i++) {
    double coarse = (moved(f, i, step) - moved(f, i, -step)) / (2 * step);
    double fine = (moved(f, i, step / 2) - moved(f, i, -step / 2)) / step;
    want[i] = (4 * fine - coarse) / 3;
    slope += want[i] * cos(i);
  }
  check_near(slope != 0, 1, 0, name, line);
  for (int team = 0; team < 3; team++) {
    omp_set_num_threads(team_sizes[team]);
    memset(dx, 0, sizeof dx);
    check_near(gradient(start(x), dx, N), moved(f, 0, 0), 1e-12, name, line);
    for (int i = 0; i < N; i++)
      check_near(dx[i], want[i], 1e-7, name, line);
    for (int i = 0; i < N; i++)
      dx[i] = cos(i);
    check_near(tangent(start(x), dx, N), slope, 1e-7, name, line);
  }
}

#ifdef __cplusplus
#define RETURNING_DOUBLE <double>
#else
#define RETURNING_DOUBLE
#endif

// Declares the function, whose body follows, and its derivatives.
#define CASE(f)                                                                                    \
  static double f(double *x, int n);                                                               \
  static double f##_gradient(double *x, double *dx, int n) {                                       \
    return __enzyme_autodiff RETURNING_DOUBLE((void *)f, enzyme_primal_return, x, dx, n);          \
  }                                                                                                \
  static double f##_tangent(double *x, double *dx, int n) {                                        \
    return __enzyme_fwddiff RETURNING_DOUBLE((void *)f, x, dx, n);                                 \
  }                                                                                                \
  static double f(double *x, int n)

#define CHECK_TEAMS(f) check_teams(f, f##_gradient, f##_tangent, #f, __LINE__)

__attribute__((noinline)) static double weighed(const double *y, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++)
    sum += y[i] * y[i] / (i + 1);
  return sum;
}

#endif
