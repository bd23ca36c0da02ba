// A truncated exponential series that asks for one more term in each derivative, so that its
// first, second and third derivatives all equal the series itself.
#include "check.h"

long __enzyme_iter(long n, long extra);

__attribute__((noinline)) static long last_term(void) { return __enzyme_iter(4, 1); }

static double series(double x) {
  long last = last_term();
  double sum = 1, term = 1;
  for (long k = 1; k <= last; k++) {
    term *= x / k;
    sum += term;
  }
  return sum;
}

static double first(double x) { return __enzyme_autodiff((void *)series, x); }
static double second(double x) { return __enzyme_autodiff((void *)first, x); }
static double third(double x) { return __enzyme_fwddiff((void *)second, x, 1.0); }

int main(void) {
  double x = 1.5, want = 1 + x + x * x / 2 + x * x * x / 6 + x * x * x * x / 24;
  CHECK_EQ(series(x), want);
  CHECK_EQ(first(x), want);
  CHECK_EQ(second(x), want);
  CHECK_EQ(third(x), want);
  return check_done();
}
