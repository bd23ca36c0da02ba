// A general side that is finite only because another choice has replaced what it would divide by.
#include "special.h"

static volatile int three = 3;

static double safe_where(const double *x) {
  double d = x[0] == 0 ? 1 : x[0];
  return x[0] == 0 ? x[0] : x[0] * sin(x[0]) / d;
}

static double given_substitute(const double *x) {
  double d = x[0] == 0 ? x[1] : x[0];
  return x[0] == 0 ? x[0] : x[0] * sin(x[0]) / d;
}

static double added_truth(const double *x) {
  return x[0] == 0 ? x[0] : x[0] * sin(x[0]) / (x[0] + (x[0] == 0));
}

static double at_one(const double *x) {
  double d = x[0] == 1 ? 2 : x[0];
  return x[0] == 1 ? x[0] - 1 : log(x[0]) * (x[0] - 1) / (d - 1);
}

__attribute__((noinline)) static double nonzero(double v) { return v == 0 ? 1 : v; }
static double from_callee(const double *x) {
  double d = nonzero(x[0]);
  return x[0] == 0 ? x[0] : x[0] * sin(x[0]) / d;
}

__attribute__((noinline)) static void divide(double a, double b, double *quotient) {
  *quotient = b == 0 ? 0 : a / b;
}
static double in_callee(const double *x) {
  double result = x[0];
  if (x[0] != 0)
    divide(x[0] * sin(x[0]), x[0], &result);
  return result;
}

static double in_array(const double *x) {
  double d[3], sum = 0;
  int n = three;
  for (int i = 0; i < n; i++)
    d[i] = x[i];
  for (int i = 0; i < n; i++)
    if (d[i] == 0)
      d[i] = 1;
  for (int i = 0; i < n; i++)
    sum += x[i] == 0 ? x[i] : x[i] * sin(x[i]) / d[i];
  return sum;
}

static double offset(const double *x) {
  return x[0] == 0 ? x[0] : x[0] * sin(x[0]) / (x[0] + 1e-30);
}
static double bounded(const double *x) {
  return x[0] == 0 ? x[0] : fabs(x[0]) * sin(x[0]) / fmax(fabs(x[0]), 1e-12);
}
static double near_zero(const double *x) {
  double d = fabs(x[0]) < 1e-12 ? 1 : x[0];
  return x[0] == 0 ? x[0] : x[0] * sin(x[0]) / d;
}

// These substitutes are for another equality, or do not reach the general side.
static double other_float(const double *x) {
  double unit = x[2] / nonzero(x[1]);
  return x[0] == 0 ? 0 : sin(x[0]) * unit;
}
static double side_by_side(const double *x) {
  double sinc = x[0] == 0 ? 1 : sin(x[0]) / x[0];
  return x[0] == 0 ? sinc : sinc + x[0] * x[1];
}
static double two_shortcuts(const double *x) {
  double first = x[0] == 0 ? 1 : exp(x[0]);
  return x[0] == 0 ? 0 : x[0] * first + first - 1;
}

int main(void) {
  CHECK_SMOOTH(safe_where, 0);
  CHECK_SMOOTH(given_substitute, 0, 2);
  CHECK_SMOOTH(added_truth, 0);
  CHECK_SMOOTH(at_one, 1);
  CHECK_SMOOTH(from_callee, 0);
  CHECK_SMOOTH(in_callee, 0);
  CHECK_SMOOTH(in_array, 0, 2, 0);
  CHECK_SMOOTH(offset, 0);
  CHECK_SMOOTH(bounded, 0);
  CHECK_SMOOTH(near_zero, 0);
  CHECK_SMOOTH(other_float, 0, 2, 3);
  CHECK_SMOOTH(side_by_side, 0, 2);
  CHECK_SMOOTH(two_shortcuts, 0);
  return check_done();
}
