// Atomic additions and subtractions of floats, in both modes and to second order.
#include "check.h"

static double binned(const double *x, double *bins) {
  for (int i = 0; i < 4; i++)
    __atomic_fetch_add(&bins[i % 2], x[i] * x[i], __ATOMIC_RELAXED);
  __atomic_fetch_sub(&bins[0], sin(x[1]), __ATOMIC_SEQ_CST);
  return bins[0] * bins[1];
}

static double value(const double *x) {
  double bins[2] = {1, 2};
  return binned(x, bins);
}

static double slope(const double *x) {
  double dx[4] = {0};
  __enzyme_autodiff((void *)value, x, dx);
  return dx[1];
}

int main(void) {
  double x[4] = {0.5, 1.5, -1, 2}, dx[4] = {0}, bins[2] = {1, 2}, dbins[2] = {0};
  __enzyme_autodiff((void *)binned, x, dx, bins, dbins);
  CHECK_EQ(dbins[0], bins[1]);
  for (int i = 0; i < 4; i++) {
    double direction[4] = {0};
    direction[i] = 1;
    CHECK_FD(dx[i], value(x), x[i]);
    CHECK_EQ(__enzyme_fwddiff((void *)value, x, direction), dx[i]);
    CHECK_FD(__enzyme_fwddiff((void *)slope, x, direction), slope(x), x[i]);
  }
  return check_done();
}
