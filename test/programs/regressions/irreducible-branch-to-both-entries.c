// A loop with two entries, whose latch branches to either, has first derivatives.
#include "check.h"
__attribute__((noinline)) static double walk(double x, int n, int start) {
  double s = x;
  if (start)
    goto odd;
even:
  s = sin(s) * x;
  goto next;
odd:
  s = s * s + x;
next:
  if (--n == 0)
    return s;
  if (n % 3)
    goto even;
  goto odd;
}
static double f(double x) { return walk(x, 7, x > 0); }

int main(void) {
  double x = 0.7;
  CHECK_FD(__enzyme_fwddiff((void *)f, x, 1.0), f(x), x);
  CHECK_FD(__enzyme_autodiff((void *)f, x), f(x), x);
  return check_done();
}
