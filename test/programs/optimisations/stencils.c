// Adjoint loops that add to neighbours, with streams that are apart and streams that overlap.
#include "sizes.h"

#include <stdlib.h>

static void smooth(double *to, const double *from, int stride, int count) {
  for (int i = 0; i < count; i++)
    to[i] = from[i - 1] * from[i] + sin(from[i + 2]) - from[i - stride] * from[i + stride];
}

// Rows overlap when the stride is short, and the buffers when `k` is 1.
static double steps(const double *x, const double *data, int d, int k, int n) {
  double *u = malloc(500 * sizeof(double)), sum = 0;
  for (int i = 0; i < 500; i++)
    u[i] = x[i % Parameters] * data[i % Samples];
  double *from = u + 100, *to = from + (k == 1 ? 3 : 200);
  for (int step = 0; step < 2; step++) {
    smooth(to, from, d == 3 ? 80 : d, n / 2);
    double *old = from;
    from = to;
    to = old;
  }
  for (int i = 0; i < 500; i++)
    sum += u[i] * data[i % Samples];
  free(u);
  return sum;
}
CHECK_OBJECTIVE(steps)

// A recurrence, whose iterations do not commute, and a loop that counts down.
static double sweeps(const double *x, const double *data, int d, int k, int n) {
  double u[80], sum = 0;
  for (int i = 0; i < 80; i++)
    u[i] = x[i % Parameters];
  for (int i = 1; i < n; i++)
    u[i] = 0.5 * u[i - 1] * data[i] + 0.3 * u[i + 1];
  for (int i = n + d; i > k; i--)
    sum += u[i] * u[i - 1];
  return sum;
}
CHECK_OBJECTIVE(sweeps)

// One body's slope is summed while the others' are added to, itself among them if `d` is 0.
static double pairs(const double *x, const double *data, int d, int k, int n) {
  double sum = 0;
  for (int i = 0; i < 4 * k && i < 12; i++)
    for (int j = d ? i + 1 : 0; j < 12; j++) {
      double across = x[2 * i] - x[2 * j], along = x[2 * i + 1] + x[2 * j + 1];
      sum += data[n + j] / sqrt(across * across + along * along + 0.1);
    }
  return sum;
}
CHECK_OBJECTIVE(pairs)

int main(void) { return check_done(); }
