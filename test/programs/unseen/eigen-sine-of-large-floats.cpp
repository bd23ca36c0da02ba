// Eigen reduces the argument of a large float's sine in integer arithmetic.
// FLAGS: -I/usr/include/eigen3
// SLOW: it includes Eigen
#include "check.h"
#include <Eigen/Core>

static float sines(const float *x) { return Eigen::Map<const Eigen::Array4f>(x).sin().sum(); }

int main() {
  float x[4] = {0.5, 30000, 1e6, -2e5}, dx[4] = {};
  __enzyme_autodiff((void *)sines, x, dx);
  for (int i = 0; i < 4; i++)
    CHECK_NEAR(dx[i], cos(double(x[i])), 1e-4);
  return check_done();
}
