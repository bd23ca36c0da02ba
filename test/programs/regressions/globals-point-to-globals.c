// Global pointers to global buffers are swapped at every step, and stay so between requests.
#include "check.h"

static double first[3], second[3], *current = first, *next;

static double f(double x) {
  for (int i = 0; i < 3; i++)
    first[i] = second[i] = x + i;
  for (int step = 0; step < 3; step++) {
    for (int i = 0; i < 3; i++)
      next[i] = sin(current[i] * current[(i + 1) % 3]);
    double *old = current;
    current = next, next = old;
  }
  return current[0] + current[2];
}

int main(void) {
  next = second;
  double x = 0.4;
  for (int repeat = 0; repeat < 2; repeat++) {
    CHECK_FD(__enzyme_autodiff((void *)f, x), f(x), x);
    CHECK_FD(__enzyme_fwddiff((void *)f, x, 1.0), f(x), x);
  }
  return check_done();
}
