// Absolute values are taken in an array, by clearing the sign in the high word of each double.
#include "check.h"
#include <stdint.h>

static volatile int count = 2;

static double magnitudes(double x) {
  union {
    double values[2];
    uint32_t words[4];
  } all = {{-x, x * x}};
  for (int i = 0; i < count; i++)
    all.words[2 * i + 1] &= 0x7fffffff;
  return all.values[0] + all.values[1];
}

int main(void) {
  double x = 1.5;
  CHECK_FD(__enzyme_autodiff((void *)magnitudes, x), magnitudes(x), x);
  CHECK_FD(__enzyme_fwddiff((void *)magnitudes, x, 1.0), magnitudes(x), x);
  return check_done();
}
