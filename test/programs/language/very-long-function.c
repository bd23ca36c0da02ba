// A function that is long enough to be cut into pieces, both outside a loop and inside one.
#include "check.h"

#define TWICE(statement) statement statement
#define MANY(statement) TWICE(TWICE(TWICE(TWICE(TWICE(TWICE(TWICE(statement)))))))
#define STEP                                                                                       \
  t = 0.99 * t + 0.01 * sin(s * x[k = (k + 1) % 4]);                                               \
  if (k % 3)                                                                                       \
    work[k] = 0.9 * work[k] + 0.1 * t;                                                             \
  s += 0.01 * cos(t) * work[(k + 2) % 4];

static double f(const double *x, int k, int rounds) {
  double s = x[0], t = x[1], work[4] = {x[0], x[1], x[2], x[3]};
  MANY(STEP)
  for (int round = 0; round < rounds; round++) {
    MANY(STEP)
  }
  return s * t;
}

int main(void) {
  double x[4] = {0.3, -0.7, 0.9, 0.4}, dx[4] = {0}, direction[4] = {0, 0, 1, 0};
  __enzyme_autodiff((void *)f, x, dx, 1, 2);
  for (int i = 0; i < 4; i++)
    CHECK_FD(dx[i], f(x, 1, 2), x[i]);
  CHECK_FD(__enzyme_fwddiff((void *)f, x, direction, 1, 2), f(x, 1, 2), x[2]);
  return check_done();
}
