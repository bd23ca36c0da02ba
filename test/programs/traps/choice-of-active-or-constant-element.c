// A conditional expression reads from either an active or a constant array.
#include "check.h"

static double either(const double *x, const double *c, int n) {
  return (n > 1 ? x[n] : c[n]) * x[0];
}

int main(void) {
  double x[3] = {0.3, -0.7, 0.9}, c[3] = {2, 3, 4}, direction[3] = {1, 1, 1}, dx[3] = {0};
  CHECK_EQ(
      __enzyme_fwddiff((void *)either, enzyme_dup, x, direction, enzyme_const, c, enzyme_const, 1),
      3);
  CHECK_EQ(
      __enzyme_fwddiff((void *)either, enzyme_dup, x, direction, enzyme_const, c, enzyme_const, 2),
      0.3 + 0.9);
  __enzyme_autodiff((void *)either, enzyme_dup, x, dx, enzyme_const, c, enzyme_const, 1);
  CHECK_EQ(dx[0], 3);
  CHECK_EQ(c[1], 3); // The constant array must be left as it was.
  return check_done();
}
