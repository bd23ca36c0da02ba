// A variadic function that is passed a struct aligned to 32 bytes.
#include "check.h"
#include <stdarg.h>

typedef struct __attribute__((aligned(32))) { double v[4]; } Lanes;

static double scaled(int lane, ...) {
  va_list list;
  va_start(list, lane);
  double factor = va_arg(list, double);
  Lanes lanes = va_arg(list, Lanes);
  va_end(list);
  return factor * lanes.v[lane];
}

double product(double x) { return scaled(1, x, (Lanes){{1, x * x, 3, 4}}); }

int main(void) {
  double x = 1.5;
  CHECK_FD(__enzyme_autodiff((void *)product, x), product(x), x);
  CHECK_FD(__enzyme_fwddiff((void *)product, x, 1.0), product(x), x);
  return check_done();
}
