// Checks a function of three numbers in both modes and in second order.
#ifndef RULES_ORDERS_H
#define RULES_ORDERS_H

#include "check.h"

typedef double Function(const double *p);
typedef void Gradient(const double *p, double *dp);
typedef double Tangent(const double *p, const double *direction);
typedef void HessianProduct(const double *p, const double *direction, double *product);

typedef struct {
  const char *name;
  Function *value;
  Tangent *tangent;
  Gradient *gradient;
  HessianProduct *forward_over_reverse, *reverse_over_forward;
} Derivatives;

// Defines `f_derivatives` for the function `f`.
#define DIFFERENTIATE(f)                                                                           \
  static double f##_tangent(const double *p, const double *v) {                                    \
    return __enzyme_fwddiff((void *)f, enzyme_dup, p, v);                                          \
  }                                                                                                \
  static void f##_gradient(const double *p, double *dp) {                                          \
    __enzyme_autodiff((void *)f, enzyme_dup, p, dp);                                               \
  }                                                                                                \
  static void f##_forward_over_reverse(const double *p, const double *v, double *product) {        \
    double dp[3] = {0};                                                                            \
    __enzyme_fwddiff((void *)f##_gradient, enzyme_dup, p, v, enzyme_dup, dp, product);             \
  }                                                                                                \
  static void f##_reverse_over_forward(const double *p, const double *v, double *product) {        \
    __enzyme_autodiff((void *)f##_tangent, enzyme_dup, p, product, enzyme_const, v);               \
  }                                                                                                \
  static const Derivatives f##_derivatives = {                                                     \
      #f, f, f##_tangent, f##_gradient, f##_forward_over_reverse, f##_reverse_over_forward};

// The derivative along `v`, by extrapolated central differences.
static inline double slope_along(Function *f, const double *p, const double *v) {
  static const double step = 2e-4, offset[4] = {1, -1, 2, -2}, weight[4] = {8, -8, -1, 1};
  double sum = 0;
  for (int k = 0; k < 4; k++) {
    double h = offset[k] * step, q[3] = {p[0] + h * v[0], p[1] + h * v[1], p[2] + h * v[2]};
    sum += weight[k] * f(q);
  }
  return sum / (12 * step);
}

// Compares with differences of `reference`: the same function, computed in at least double precision.
static inline void check_orders(const Derivatives *d, Function *reference, double x, double y,
                                double z, double tolerance) {
  const double v[3] = {0.5, -0.75, 0.25};
  double p[3] = {x, y, z}, gradient[3] = {0}, forward[3] = {0}, reverse[3] = {0};
  int wrong_before = check_wrong;
  d->gradient(p, gradient);
  d->forward_over_reverse(p, v, forward);
  d->reverse_over_forward(p, v, reverse);
  CHECK_NEAR(d->tangent(p, v), slope_along(reference, p, v), tolerance);
  for (int i = 0; i < 3; i++) {
    double step = 1e-4, axis[3] = {0}, above[3] = {x, y, z}, below[3] = {x, y, z};
    axis[i] = 1, above[i] += step, below[i] -= step;
    double second =
        (slope_along(reference, above, v) - slope_along(reference, below, v)) / (2 * step);
    CHECK_NEAR(gradient[i], slope_along(reference, p, axis), tolerance);
    CHECK_NEAR(forward[i], second, tolerance + 1e-5);
    CHECK_NEAR(reverse[i], second, tolerance + 1e-5);
  }
  if (check_wrong != wrong_before)
    fprintf(stderr, "in %s at (%g, %g, %g)\n", d->name, x, y, z);
}

#endif
