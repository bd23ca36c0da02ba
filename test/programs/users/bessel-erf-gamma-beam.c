// A beam profile from Bessel, error and gamma functions, with its first and second derivatives.
#include "check.h"

double intensity(double r) {
  double airy = 2 * j1(r) / r;
  double modes = j0(r) * y0(r) + 0.3 * y1(2 * r) + jn(3, r) * yn(2, r + 1);
  double aperture = erf(r / 2) * erfc(r - 2);
  int sign;
  double speckle = exp(r * log(2.0) - lgamma(r + 1)) + 1 / tgamma(r) + lgamma_r(r / 3, &sign);
  return airy * airy + modes * aperture + sign * speckle;
}

double reverse_slope(double r) { return __enzyme_autodiff((void *)intensity, r); }

static double curvature(double r) {
  const double h = 1e-3;
  return (intensity(r + h) - 2 * intensity(r) + intensity(r - h)) / (h * h);
}

int main(void) {
  for (int i = 0; i < 5; i++) {
    double r = 0.8 + 1.1 * i;
    CHECK_FD(reverse_slope(r), intensity(r), r);
    CHECK_FD(__enzyme_fwddiff((void *)intensity, r, 1.0), intensity(r), r);
    CHECK_NEAR(__enzyme_fwddiff((void *)reverse_slope, r, 1.0), curvature(r), 1e-4);
  }
  return check_done();
}
