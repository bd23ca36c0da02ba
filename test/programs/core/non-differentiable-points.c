// At kinks and ties both modes give the finite values that existing programs rely on.
#include "check.h"

static double absolute(double x) { return fabs(x); }
static double root(double x) { return sqrt(x); }
static double length(double x, double y) { return sqrt(x * x + y * y); }
static double power(double x, double y) { return pow(x, y); }
static double larger(double x, double y) { return fmax(x, y); }
static double smaller(double x, double y) { return fmin(x, y); }
static double guarded(double x) { return x > 0 ? log(x) : 2 * x; }

#define CHECK_SLOPE1(f, x, want)                                                                   \
  (CHECK_EQ(__enzyme_autodiff((void *)f, x), want),                                                \
   CHECK_EQ(__enzyme_fwddiff((void *)f, x, 1.0), want))
#define CHECK_FIRST(f, x, y, want)                                                                 \
  (CHECK_EQ(__enzyme_autodiff((void *)f, x, enzyme_const, y), want),                               \
   CHECK_EQ(__enzyme_fwddiff((void *)f, x, 1.0, enzyme_const, y), want))
#define CHECK_SECOND(f, x, y, want)                                                                \
  (CHECK_EQ(__enzyme_autodiff((void *)f, enzyme_const, x, y), want),                               \
   CHECK_EQ(__enzyme_fwddiff((void *)f, enzyme_const, x, y, 1.0), want))

int main(void) {
  volatile double zero = 0, one = 1, two = 2;
  CHECK_SLOPE1(absolute, zero, 1);
  CHECK_SLOPE1(root, zero, 0);
  CHECK_SLOPE1(guarded, zero, 2);
  CHECK_FIRST(length, zero, zero, 0);
  CHECK_FIRST(power, zero, two, 0);
  CHECK_FIRST(power, zero, one, 1);
  CHECK_FIRST(power, -two, two, -4);
  CHECK_FIRST(larger, one, one, 1), CHECK_SECOND(larger, one, one, 0);
  CHECK_FIRST(smaller, one, one, 0), CHECK_SECOND(smaller, one, one, 1);
  return check_done();
}
