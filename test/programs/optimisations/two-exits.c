// A value leaves a loop by either of two exits. Rotation leaves it a phi with one entry in the loop.
#include "check.h"

static double g(const double *x, int n, int limit) {
  double u = x[0], b = x[1];
  int k = 0;
  do {
    if (limit < n + ((k + 1) & 7) % 3)
      break;
    u = -0.7 * (b * b) * x[k];
  } while (++k < 5 && x[7] + x[k] > 0.1);
  return u * (1 - 0.1 * k);
}

int main(void) {
  double x[8] = {0.3, 0.7, 1.1, 0.4, 0.9, 0.2, 1.3, 0.6};
  for (int limit = 2; limit < 7; limit++) {
    double dg[8] = {0};
    __enzyme_autodiff((void *)g, x, dg, 3, limit);
    for (int i = 0; i < 8; i++)
      CHECK_FD(dg[i], g(x, 3, limit), x[i]);
  }
  return check_done();
}
