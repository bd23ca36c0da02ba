// A subroutine gives a square and a quotient, and the caller uses the quotient only if its divisor is not zero.
#include "check.h"

static void both(double x, double d, double *square, double *ratio) {
  *square = x * x;
  *ratio = x / d;
}

__attribute__((noinline)) static void both_apart(double x, double d, double *square,
                                                 double *ratio) {
  both(x, d, square, ratio);
}

static double inlined(double x, double d) {
  double square, ratio;
  both(x, d, &square, &ratio);
  return d != 0 ? ratio : square;
}

static double called(double x, double d) {
  double square, ratio;
  both_apart(x, d, &square, &ratio);
  return d != 0 ? ratio : square;
}

int main(void) {
  volatile double zero = 0;
  CHECK_EQ(__enzyme_autodiff((void *)inlined, 1.5, enzyme_const, zero), 3);
  CHECK_EQ(__enzyme_autodiff((void *)called, 1.5, enzyme_const, zero), 3);
  CHECK_EQ(__enzyme_fwddiff((void *)called, 1.5, 1.0, enzyme_const, zero), 3);
  return check_done();
}
