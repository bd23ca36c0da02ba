// One store goes to an active array that is read back, or to a constant one that is only written.
#include "check.h"

static double f(const double *x, double *y, double *trace, int n) {
  for (int i = 0; i < n; i++)
    (n > 2 ? trace : y)[i] = x[i] * y[i];
  return y[0] * y[1] * x[0];
}

static void gradient(const double *x, double *dx, double *y, double *dy, double *trace, int n) {
  __enzyme_autodiff((void *)f, x, dx, y, dy, enzyme_const, trace, n);
}

int main(void) {
  double x[3] = {2, 3, 4}, dx[3] = {0}, y[3] = {5, 6, 7}, dy[3] = {0}, trace[3];
  double along[3] = {1, 0, 0}, still[3] = {0}, ddx[3] = {0}, ddy[3] = {0};
  __enzyme_fwddiff((void *)gradient, x, along, dx, ddx, y, still, dy, ddy, enzyme_const, trace, 3);
  CHECK_EQ(dx[0], 30), CHECK_EQ(dy[0], 12), CHECK_EQ(ddy[0], 6), CHECK_EQ(trace[2], 28);
  return check_done();
}
