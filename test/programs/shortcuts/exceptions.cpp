// Shortcuts around special functions that may throw, and on the way to an exception.
#include "special.h"

#include <cmath>
#include <exception>

static double bessel(const double *x) {
  double y = x[1];
  if (x[0] != 0)
    y *= 1 + x[0] * std::cyl_bessel_j(0, y);
  return y;
}

__attribute__((noinline)) static double weight(double a, double b) {
  return std::beta(a, b) + std::expint(a);
}
static double inCallee(const double *x) {
  return x[0] == 0 ? x[1] : x[1] + x[0] * weight(x[1], x[2]);
}

static double beforeThrow(const double *x) {
  double y = x[1];
  try {
    if (x[0] != 0)
      y += x[0] * weight(x[1], x[2]);
    throw 2;
  } catch (int factor) {
    return factor * y;
  }
}

static double slope(double k, double y) {
  double x[COUNT] = {k, y}, gradient[COUNT] = {0};
  GRADIENT((void *)bessel, x, gradient);
  return gradient[0];
}

int main() {
  CHECK_SMOOTH(bessel, 0, 1.5);
  CHECK_SMOOTH(inCallee, 0, 1.5, 2);
  CHECK_SMOOTH(beforeThrow, 0, 1.5, 2);
  CHECK_EQ(TANGENT((void *)slope, 0.0, 0.0, 1.5, 1.0),
           std::cyl_bessel_j(0, 1.5) - 1.5 * std::cyl_bessel_j(1, 1.5));
  // The general side throws here, so the path taken decides.
  const double second[COUNT] = {0, 1};
  CHECK_GIVEN(bessel, second, 0, -1.5);
  CHECK_EQ(std::uncaught_exceptions() + bool(std::current_exception()), 0);
  return check_done();
}
