// Checks both derivatives of a function that starts threads, several times over.
#ifndef KINASE_TEST_THREADS_H
#define KINASE_TEST_THREADS_H

#include "check.h"

enum { N = 8, Threads = 4, Repetitions = 10 };

static inline double *start(double *x) {
  for (int i = 0; i < N; i++)
    x[i] = 1 + 0.5 * sin(1.7 * i + 0.3);
  return x;
}

// The function may overwrite its input.
typedef double Function(double *x);
typedef double Derivative(double *x, double *dx);

static inline double moved(Function *f, int i, double step) {
  double x[N];
  start(x)[i] += step;
  return f(x);
}

// The reference is by central differences.
static inline void check_threads(Function *f, Derivative *gradient, Derivative *tangent,
                                 const char *name, int line) {
  const double step = 1e-5;
  double want[N], slope = 0, x[N];
  for (int i = 0; i < N; i++) {
    want[i] = (moved(f, i, step) - moved(f, i, -step)) / (2 * step);
    slope += want[i] * cos(i);
  }
  check_near(slope != 0, 1, 0, name, line);
  for (int repetition = 0; repetition < Repetitions; repetition++) {
    double dx[N] = {0};
    check_near(gradient(start(x), dx), moved(f, 0, 0), 1e-12, name, line);
    for (int i = 0; i < N; i++) {
      check_near(dx[i], want[i], 1e-6, name, line);
      dx[i] = cos(i);
    }
    check_near(tangent(start(x), dx), slope, 1e-6, name, line);
  }
}

#ifdef __cplusplus
#define RETURNING_DOUBLE <double>
#else
#define RETURNING_DOUBLE
#endif

// Declares the function, whose body follows, and its derivatives.
#define CASE(f)                                                                                    \
  static double f(double *x);                                                                      \
  static double f##_gradient(double *x, double *dx) {                                              \
    return __enzyme_autodiff RETURNING_DOUBLE((void *)f, enzyme_primal_return, x, dx);             \
  }                                                                                                \
  static double f##_tangent(double *x, double *dx) {                                               \
    return __enzyme_fwddiff RETURNING_DOUBLE((void *)f, x, dx);                                    \
  }                                                                                                \
  static double f(double *x)

#define CHECK_THREADS(f) check_threads(f, f##_gradient, f##_tangent, #f, __LINE__)

#endif
