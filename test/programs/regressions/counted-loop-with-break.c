// A counted loop of independent iterations leaves its last one half way.
#include "check.h"

static double f(const double *x, long n, long stop) {
  double y[8] = {0}, sum = 0;
  for (long i = 0; i != n; i++) {
    if (i == stop)
      break;
    y[i] = x[i] * x[i];
  }
  for (long i = 0; i < n; i++)
    sum += (i + 1) * y[i];
  return sum;
}

int main(void) {
  double x[8] = {1, 2, 3, 4, 5, 6, 7, 8}, dx[8] = {0};
  __enzyme_autodiff((void *)f, x, dx, 8L, 5L);
  for (int i = 0; i < 8; i++)
    CHECK_FD(dx[i], f(x, 8, 5), x[i]);
  return check_done();
}
