// The general side of a shortcut adds to a clamp of the tested float that has just been stored.
#include "check.h"

static void update(const double *x, double *y) {
  *y = fmax(x[0] - 1, x[1]);
  if (x[0] != 0)
    *y += x[0] * sin(x[0] + 1);
}

static void masked(double u, double mask, double *y) {
  *y = 0.5 * (u * mask);
  if (u != 1)
    *y += 3 * (u - 1);
}

static double slope(double u, double mask) {
  double y = 0, dy = 1;
  return __enzyme_autodiff((void *)masked, u, enzyme_const, mask, &y, &dy);
}

int main(void) {
  double x[2] = {0, 2}, dx[2] = {0}, y = 0, dy = 1;
  __enzyme_autodiff((void *)update, x, dx, &y, &dy);
  CHECK_EQ(dx[0], sin(1));
  CHECK_EQ(slope(1, 4), 5);
  CHECK_EQ(__enzyme_fwddiff((void *)slope, 1.0, 0.0, 4.0, 1.0), 0.5);
  return check_done();
}
