// An interpreter whose cases step a pointer, run loops, fall through, and leave in several ways.
// SLOW: its second derivative takes long to optimise
#include "shapes.h"

#define CASE(k)                                                                                    \
  case k:                                                                                          \
    a = 0.5 * a * b + x[k % 9];                                                                    \
    if (k % 7 == 0)                                                                                \
      *top++ = a;                                                                                  \
    if (k % 7 == 3 && top > stack)                                                                 \
      a += *--top;                                                                                 \
    if (k % 31 == 0)                                                                               \
      for (int j = 0; j < i % 5; j++)                                                              \
        a = sin(a) + x[j];                                                                         \
    if (k % 5 == 0 && i > 77)                                                                      \
      goto done;                                                                                   \
    b = sin(a) * x[k % 5];                                                                         \
    if (k % 11 == 0)                                                                               \
      continue;                                                                                    \
    if (k % 3 != 0)                                                                                \
      break;

#define TWO_CASES(k) CASE(k) CASE((k + 130))

static double run(double *x, int n) {
  double a = x[0], b = x[1], sum = 0, stack[200], *top = stack;
  for (int i = 0; i < n; i++) {
    switch (95 + (i * 37 + n) % 270) { MANY(TWO_CASES) }
    sum += a * b;
  }
done:
  return sum + a;
}

static double slope(double *x, int n) {
  double direction[9] = {1, 0.5, 0, 0, 2};
  return __enzyme_fwddiff((void *)run, enzyme_dup, x, direction, enzyme_const, n);
}

int main(void) {
  for (int n = 1; n < 150; n += 29)
    CHECK_BOTH_MODES(run, n);

  double x[9] = {0.3, 0.7, -0.4, 0.9, 0.5, -0.8, 0.6, 0.2, 0.7}, second[9] = {0};
  __enzyme_autodiff((void *)slope, enzyme_dup, x, second, enzyme_const, 60);
  for (int i = 0; i < 9; i++)
    CHECK_FD(second[i], slope(x, 60), x[i]);
  return check_done();
}
