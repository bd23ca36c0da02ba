// An output marked enzyme_dupnoneed gives the same derivatives as enzyme_dup; its primal contents are unspecified.
#include "check.h"

static void residual(const double *x, int n, double *r) {
  for (int i = 0; i + 1 < n; i++)
    r[i] = x[i] * sin(x[i + 1]);
}

int main(void) {
  double x[3] = {0.5, 1.5, 2.5}, dx[3] = {0}, unused[2], dr[2] = {1, 2};
  __enzyme_autodiff((void *)residual, enzyme_dup, x, dx, enzyme_const, 3, enzyme_dupnoneed, unused,
                    dr);
  CHECK_EQ(dx[0], sin(1.5));
  CHECK_EQ(dx[1], 0.5 * cos(1.5) + 2 * sin(2.5));
  CHECK_EQ(dx[2], 2 * 1.5 * cos(2.5));
  CHECK_EQ(dr[0], 0), CHECK_EQ(dr[1], 0);

  double direction[3] = {0, 1, 0};
  __enzyme_fwddiff((void *)residual, enzyme_dup, x, direction, enzyme_const, 3, enzyme_dupnoneed,
                   unused, dr);
  CHECK_EQ(dr[0], 0.5 * cos(1.5)), CHECK_EQ(dr[1], sin(2.5));
  return check_done();
}
