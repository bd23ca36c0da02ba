// In a nested request, a constant is compared with an active float, and also chooses a formula.
#include "check.h"

int rows[] = {1, 0};

static double blend(double *x, double *y, double b) {
  double u = x[0] * x[1];
  if (b == x[2])
    y[1] = b;
  else
    y[1] = b + sin(u) * (x[2] - b);
  if (b == 0)
    x[1] = 2 * u;
  else
    y[rows[rows[0]]] = 3 * u;
  return x[1] * b;
}

static double slope(double first, double b) {
  double x[3] = {first, 2, 0.5}, dx[3] = {0}, y[2] = {0}, dy[2] = {0, 1};
  __enzyme_autodiff((void *)blend, x, dx, y, dy, enzyme_const, b);
  return dx[2];
}

int main(void) {
  CHECK_EQ(slope(0.3, 0.5), sin(0.6));
  CHECK_EQ(__enzyme_fwddiff((void *)slope, 0.3, 1.0, enzyme_const, 0.5), 2 * cos(0.6));
  return check_done();
}
