// An array is doubled by adding one to the exponent of each element, through a union.
#include "check.h"
#include <stdint.h>

static volatile int count = 2;

static double doubled(double x) {
  union {
    double values[2];
    uint64_t bits[2];
  } all = {{x, x * x}};
  for (int i = 0; i < count; i++)
    all.bits[i] += UINT64_C(1) << 52;
  return all.values[0] + all.values[1];
}

int main(void) {
  double x = 1.5;
  CHECK_FD(__enzyme_autodiff((void *)doubled, x), doubled(x), x);
  CHECK_FD(__enzyme_fwddiff((void *)doubled, x, 1.0), doubled(x), x);
  return check_done();
}
