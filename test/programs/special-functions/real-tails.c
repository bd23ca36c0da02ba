// Slopes that an emitted partial alone would not keep: of scalings by a power of two that is out of
// range, and of tanh in single precision and to second order.
#include "check.h"

static double scaled(double x, int n) { return ldexp(1e-300 * x, n); }
static double shrunk(double x, long n) { return scalbln(1e300 * x, n); }
static float scaled_float(float x) { return ldexpf(1e-30f * x, 180); }
static double mantissa(double x) { return frexp(0x1p-1060 * x, &(int){0}); }
static float saturated(float x) { return tanhf(x); }
static double bounded(double x) { return tanh(x); }
static double slope(double x) { return __enzyme_autodiff((void *)bounded, x); }

float __enzyme_fwddiff_float(void *, ...);

int main(void) {
  CHECK_EQ(__enzyme_fwddiff((void *)scaled, 3.0, 1.0, 1100) / scaled(1, 1100), 1);
  CHECK_EQ(__enzyme_fwddiff((void *)shrunk, 3.0, 1.0, -1100L) / shrunk(1, -1100), 1);
  CHECK_EQ(__enzyme_autodiff((void *)scaled, 3.0, 1000) / scaled(1, 1000), 1);
  CHECK_NEAR(__enzyme_fwddiff_float((void *)scaled_float, 3.0f, 1.0f) / scaled_float(1), 1, 1e-6);
  CHECK_EQ(__enzyme_fwddiff((void *)mantissa, 3.0, 1.0), 0.25);
  for (double x = -40; x < 40; x += 0.75) {
    double sech = 1 / cosh(x);
    CHECK_NEAR(__enzyme_fwddiff_float((void *)saturated, x, 1.0) / (sech * sech), 1, 1e-6);
    CHECK_EQ(__enzyme_fwddiff((void *)slope, x, 1.0) / (sech * sech), -2 * tanh(x));
  }
  return check_done();
}
