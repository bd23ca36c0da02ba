// A function that is marked inactive overwrites an active variable with a constant.
#include "check.h"

static void reset(double *value) { *value = 7; }
void *__enzyme_inactivefn_reset = reset;

static double with_reset(double x) {
  double y = x * x, before = y;
  reset(&y);
  return before + y * x;
}

int main(void) {
  double x = 1.5;
  CHECK_FD(__enzyme_autodiff((void *)with_reset, x), with_reset(x), x);
  CHECK_FD(__enzyme_fwddiff((void *)with_reset, x, 1.0), with_reset(x), x);
  return check_done();
}
