// Checks a function of parameters, data and three sizes, at sizes that leave loops empty, short of
// a batch of terms, and past one.
#ifndef KINASE_TEST_SIZES_H
#define KINASE_TEST_SIZES_H

#include "check.h"

enum { Parameters = 24, Samples = 400 };
static const int sizes[][3] = {{3, 4, 71}, {1, 1, 32}, {4, 2, 5}, {0, 2, 40}, {2, 3, 0}};

typedef double Objective(const double *x, const double *data, int d, int k, int n);
// Adds the gradient to `dx`, and returns the function's value or else a NaN.
typedef double Gradient(const double *x, double *dx, const double *data, int d, int k, int n);

static inline void checkAtAllSizes(Objective *f, Gradient *gradient, const char *name) {
  int before = check_wrong;
  double x[Parameters], data[Samples];
  for (int i = 0; i < Parameters; i++)
    x[i] = 0.7 * sin(1.3 * i + 0.4);
  for (int i = 0; i < Samples; i++)
    data[i] = 0.9 * cos(0.77 * i * i);
  for (unsigned s = 0; s < sizeof sizes / sizeof *sizes; s++) {
    int d = sizes[s][0], k = sizes[s][1], n = sizes[s][2];
    double dx[Parameters] = {0}, value = gradient(x, dx, data, d, k, n);
    if (!isnan(value))
      CHECK_EQ(value, f(x, data, d, k, n));
    for (int i = 0; i < Parameters; i++)
      CHECK_FD(dx[i], f(x, data, d, k, n), x[i]);
  }
  if (check_wrong != before)
    fprintf(stderr, "in %s\n", name);
}

// Asks for the gradient alone, with the value through an output, and by forward mode.
#define CHECK_OBJECTIVE(f)                                                                         \
  static double f##Gradient(const double *x, double *dx, const double *data, int d, int k,         \
                            int n) {                                                               \
    __enzyme_autodiff((void *)f, x, dx, enzyme_const, data, d, k, n);                              \
    return NAN;                                                                                    \
  }                                                                                                \
  static void f##Stored(const double *x, const double *data, int d, int k, int n, double *out) {   \
    *out = f(x, data, d, k, n);                                                                    \
  }                                                                                                \
  static double f##Both(const double *x, double *dx, const double *data, int d, int k, int n) {    \
    double value = 0, seed = 1;                                                                    \
    __enzyme_autodiff((void *)f##Stored, x, dx, enzyme_const, data, d, k, n, &value, &seed);       \
    CHECK_EQ(seed, 0);                                                                             \
    return value;                                                                                  \
  }                                                                                                \
  static double f##Tangents(const double *x, double *dx, const double *data, int d, int k,         \
                            int n) {                                                               \
    for (int i = 0; i < Parameters; i++) {                                                         \
      double direction[Parameters] = {0}, value = 0;                                               \
      direction[i] = 1;                                                                            \
      __enzyme_fwddiff((void *)f##Stored, x, direction, enzyme_const, data, d, k, n, &value,       \
                       &dx[i]);                                                                    \
    }                                                                                              \
    return NAN;                                                                                    \
  }                                                                                                \
  __attribute__((constructor)) static void f##Check(void) {                                        \
    checkAtAllSizes(f, f##Tangents, #f " in forward mode");                                        \
    checkAtAllSizes(f, f##Gradient, #f);                                                           \
    checkAtAllSizes(f, f##Both, #f " with its value");                                             \
  }

#endif
