// Early returns by the hundred, in straight code and from inside a loop.
#include "shapes.h"

#define STEP(k)                                                                                    \
  a = 0.9 * a + a * x[k % 9] * 0.1 + 0.1;                                                          \
  if (--n < 0)                                                                                     \
    return a * x[(k + 1) % 9] + k;

static double straight(double *x, int n) {
  double a = x[0];
  MANY(STEP)
  return a;
}

static double looped(double *x, int n) {
  double a = x[0];
  for (int round = 0; round < n / 50; round++) {
    MANY(STEP)
  }
  return a * a;
}

int main(void) {
  for (int n = 0; n < 500; n += 31) {
    CHECK_BOTH_MODES(straight, n);
    CHECK_BOTH_MODES(looped, n);
  }
  return check_done();
}
