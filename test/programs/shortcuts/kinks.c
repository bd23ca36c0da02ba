// The short side has the right slope, and the general one is smooth only as a whole.
#include "special.h"

static double by_sign(const double *x) {
  double sign = (x[0] > 0) - (x[0] < 0);
  return x[0] == 0 ? x[0] : sign * fabs(x[0]);
}

static double by_halves(const double *x) {
  if (x[0] == 0)
    return x[0];
  return x[0] > 0 ? expm1(fabs(x[0])) : -expm1(fabs(x[0]));
}

static double series(const double *x) {
  if (x[0] == 0)
    return x[0];
  double sum = 0;
  for (double term = x[0], k = 2; fabs(term) > 1e-18; term *= x[0] / k++)
    sum += term;
  return sum;
}

__attribute__((noinline)) static double odd(double v) {
  return v > 0 ? expm1(fabs(v)) : -expm1(fabs(v));
}
static double in_callee(const double *x) { return x[0] == 0 ? x[0] : odd(x[0]); }

static double polar(const double *x) {
  if (x[0] == 0 && x[1] == 0)
    return x[0];
  return hypot(x[0], x[1]) * cos(atan2(x[1], x[0]));
}

static double sorted(const double *x) {
  if (x[0] == x[1])
    return (x[0] + x[1]) / 2;
  double low = x[1] < x[0] ? x[1] : x[0], high = x[0] < x[1] ? x[1] : x[0];
  return (low + high) / 2;
}

// These kinks lie elsewhere.
static double far_off(const double *x) { return x[0] == 0 ? x[0] : x[0] * fabs(x[0] - 3); }
static double in_other(const double *x) { return x[0] == 0 ? x[0] : x[0] * fmax(x[1], 1); }

int main(void) {
  CHECK_SMOOTH(by_sign, 0);
  const double first[COUNT] = {1};
  CHECK_GIVEN(by_halves, first, 0);
  CHECK_GIVEN(in_callee, first, 0);
  CHECK_SMOOTH(series, 0);
  CHECK_SMOOTH(polar, 0, 0);
  CHECK_SMOOTH(sorted, 2, 2);
  CHECK_SMOOTH(far_off, 0);
  CHECK_SMOOTH(in_other, 0, 2);
  return check_done();
}
