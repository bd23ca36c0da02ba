// What is stored after a test says nothing of the float that was tested.
#include "check.h"

static void grow(double *y, int n, double u) {
  for (int i = 0; i < n; i++)
    if (y[i] != 0)
      y[i] += 0.5 * y[i] * u;
  y[2] = u > 1 ? log(u) : 0;
}

// The length of a vector has no kink where only one of its components is zero.
static void damp(double *y, int n, double u) {
  for (int i = 0; i < n; i++)
    if (y[i] != 0)
      y[i] -= 0.25 * hypot(y[i], u) * y[i];
}

int main(void) {
  volatile int n = 2;
  double y[3] = {1, 0, 1}, dy[3] = {1, 1, 0};
  __enzyme_autodiff((void *)grow, y, dy, n, 3.0);
  CHECK_EQ(dy[1], 2.5);
  dy[1] = 1;
  __enzyme_autodiff((void *)damp, y, dy, n, 3.0);
  CHECK_EQ(dy[1], 0.25);
  return check_done();
}
