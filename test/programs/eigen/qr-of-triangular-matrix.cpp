// A Householder QR solve of a regular matrix whose entry below the diagonal passes through zero.
// FLAGS: -I/usr/include/eigen3
// SLOW: Eigen takes long to optimise
#include "check.h"
#include <Eigen/QR>

double second(double coupling) {
  Eigen::Matrix2d a{{2, 1}, {coupling, 3}};
  return a.householderQr().solve(Eigen::Vector2d(1, 2))(1);
}

int main() {
  for (double x : {0.5, 0.0}) {
    double tangent = __enzyme_fwddiff<double>((void *)second, x, 1.0);
    CHECK_FD(tangent, second(x), x);
    double gradient = __enzyme_autodiff<double>((void *)second, x);
    CHECK_FD(gradient, second(x), x);
  }
  return check_done();
}
