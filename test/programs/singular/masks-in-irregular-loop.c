// A loop that can't be vectorised turns pairs of complex numbers. Some pairs hold NaN and go unused.
#include "check.h"

#include <complex.h>

enum { N = 32 };
static double start[N];

static double turned(double angle, int n) {
  double complex state[N], c = cos(angle) + 0.5 * angle * I, s = sin(angle) - angle * angle * I;
  for (int i = 0; i < n; i++)
    state[i] = start[i] * angle + i * I;
  for (int i = 0; i < n / 2; i++) {
    int low = 2 * (5 * i % (n / 2));
    double complex a = state[low], b = state[low + 1];
    state[low] = c * a - s * b;
    state[low + 1] = s * a + c * b;
  }
  double sum = 0;
  for (int i = 0; i < n; i++)
    if (!isnan(start[i & ~1]))
      sum += creal(state[i]) * cimag(state[i]);
  return sum;
}

int main(void) {
  volatile int n = N;
  for (int i = 0; i < N; i++)
    start[i] = i % 6 ? 0.1 * i : NAN;
  double angle = 0.7;
  CHECK_FD(__enzyme_autodiff((void *)turned, angle, n), turned(angle, n), angle);
  CHECK_FD(__enzyme_fwddiff((void *)turned, angle, 1.0, n), turned(angle, n), angle);
  return check_done();
}
