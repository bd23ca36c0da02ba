// Loops that are split where a test of the counter changes, with the change before the first
// iteration, at each one, and past the last.
#include "check.h"

#include <limits.h>

enum { Size = 36 };

static double joined(double *x, int n, int at) {
  double sum = x[0];
  for (int i = 0; i < n; i++)
    sum += x[i] * (i < at ? x[i + 12] : x[i + 24]);
  return sum * sum;
}

static double downwards(double *x, int n, int at) {
  double u = x[0], last = 1;
  for (long i = n - 1; i >= 0; i--) {
    last = sin(u);
    if (at <= i)
      u += last * x[i + 1];
    else
      x[i] *= u;
  }
  return u * last * x[1];
}

static double skipping(double *x, int n, int at) {
  double product = 1;
  for (int i = 0; i < n; i++)
    if (i != at)
      product *= 1 + x[i] * x[i + 1];
  return product;
}

static double unsignedWindow(double *x, int n, int at) {
  double sum = 0;
  for (unsigned long i = 0; i < (unsigned long)n; i++)
    if (i > 1 && i <= (unsigned long)at)
      sum += x[i - 2] * x[i];
  return sum * x[0];
}

static double periodic(double *x, int n, int at) {
  for (int step = 0; step < 2; step++)
    for (int i = 0; i < n; i++)
      x[i] += 0.3 * x[i == 0 ? n - 1 : i - 1] * x[i == n - 1 ? 0 : i + 1];
  return x[0] * x[at & 3];
}

static double grid(double *x, int n, int at) {
  int rows = at & 3;
  for (int i = 0; i < rows; i++)
    for (int j = 0; j < n; j++) {
      double around = 1;
      if (i > 0)
        around *= x[(i - 1) * n + j];
      if (i < rows - 1)
        around += x[(i + 1) * n + j];
      if (j > 0)
        around *= x[i * n + j - 1];
      if (j < n - 1)
        around -= x[i * n + j + 1];
      x[i * n + j] += 0.4 * around;
    }
  double sum = 0;
  for (int i = 0; i < Size; i++)
    sum += cos(i) * x[i];
  return sum;
}

static double padded(double *x, int n, int at) {
  double sum = 0;
  for (int i = 0; i < n; i++) {
    double y = 0;
    for (int k = 0; k < n / 2; k++) {
      int from = i + k - (at & 7);
      if (from < 0 || from >= n)
        continue;
      y += x[from] * x[24 + k];
    }
    sum += y * y;
  }
  return sum;
}

// The counter starts far from the bound, so that their difference overflows.
static double distant(double *x, int n, int at) {
  double sum = x[0];
  for (long i = LONG_MIN + 1; i < LONG_MIN + 1 + n; i++)
    if (i < at * (1L << 32))
      sum += sum * x[i - LONG_MIN];
  return sum;
}

static void grow(double *restrict a, const double *restrict b) { *a += *a * *b; }

// The arguments of one call are apart, but the later calls read what the earlier ones write.
static double restricted(double *x, int n, int at) {
  double before = x[20];
  for (long i = 0; i < n; i++)
    grow(&x[i < at ? 20 : 21], &x[i < at ? i : 20]);
  return before * x[21];
}

static double fresh(double (*f)(double *, int, int), const double *start, int n, int at) {
  double x[Size];
  for (int i = 0; i < Size; i++)
    x[i] = start[i];
  return f(x, n, at);
}

#define CHECK_LOOP(f)                                                                              \
  {                                                                                                \
    double start[Size], x[Size], y[Size], dx[Size] = {0}, dy[Size], slope = 0;                     \
    for (int i = 0; i < Size; i++) {                                                               \
      start[i] = x[i] = y[i] = 0.8 * cos(i * i + 1);                                               \
      dy[i] = sin(i);                                                                              \
    }                                                                                              \
    __enzyme_autodiff((void *)f, x, dx, n, at);                                                    \
    for (int i = 0; i < Size; i++) {                                                               \
      CHECK_FD(dx[i], fresh(f, start, n, at), start[i]);                                           \
      slope += dx[i] * dy[i];                                                                      \
    }                                                                                              \
    CHECK_NEAR(__enzyme_fwddiff((void *)f, y, dy, n, at), slope, 1e-10);                           \
    f(start, n, at);                                                                               \
    for (int i = 0; i < Size; i++) {                                                               \
      CHECK_NEAR(x[i], start[i], 0);                                                               \
      CHECK_NEAR(y[i], start[i], 0);                                                               \
    }                                                                                              \
  }

int main(void) {
  const int bounds[] = {INT_MIN, -1, 0, 1, 2, 3, 5, 9, 10, 11, INT_MAX};
  for (int n = 0; n <= 11; n++)
    for (unsigned each = 0; each < sizeof bounds / sizeof *bounds; each++) {
      int at = bounds[each];
      CHECK_LOOP(joined)
      CHECK_LOOP(downwards)
      CHECK_LOOP(skipping)
      CHECK_LOOP(unsignedWindow)
      CHECK_LOOP(periodic)
      CHECK_LOOP(grid)
      CHECK_LOOP(padded)
      CHECK_LOOP(distant)
      CHECK_LOOP(restricted)
    }
  return check_done();
}
