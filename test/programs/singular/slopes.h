// Takes the slope of a function of one double in each mode, alone and at a width.
#ifndef KINASE_TEST_SLOPES_H
#define KINASE_TEST_SLOPES_H

#include "check.h"

#include <array>
#include <cmath>

// In `slopes` the second direction has no seed, and so adds nothing whatever the partials are.
template <double (*F)(double)> void apply(const double *x, double *y) { *y = F(*x); }

template <double (*F)(double)> std::array<double, 4> slopes(double x) {
  double y, dx[2] = {1, 0}, dy[2] = {0, 0};
  __enzyme_fwddiff((void *)apply<F>, enzyme_width, 2, enzyme_dup, &x, dx, dx + 1, enzyme_dup, &y,
                   dy, dy + 1);
  double seeds[2] = {1, 0}, gradients[2] = {0, 0};
  __enzyme_autodiff((void *)apply<F>, enzyme_width, 2, enzyme_dup, &x, gradients, gradients + 1,
                    enzyme_dup, &y, seeds, seeds + 1);
  return {__enzyme_fwddiff<double>((void *)F, x, 1.0), __enzyme_autodiff<double>((void *)F, x),
          dy[0] + dy[1], gradients[0] + gradients[1]};
}

#define CHECK_SLOPES(f, x, want)                                                                   \
  for (double slope : slopes<f>(x))                                                                \
  CHECK_NEAR(slope, want, 1e-6)

#endif
