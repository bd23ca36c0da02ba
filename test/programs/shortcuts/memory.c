// Shortcuts whose sides loop, call, allocate and write, and the bits that they leave.
#include "special.h"

#include <stdlib.h>

static volatile int three = 3;

__attribute__((noinline)) static void scale(int n, double a, const double *x, double *y) {
  if (a == 0)
    memset(y, 0, n * sizeof *y);
  else if (a == 1)
    memcpy(y, x, n * sizeof *y);
  else
    for (int i = 0; i < n; i++)
      y[i] = a * x[i];
}
static double scaled(const double *x) {
  double y[3] = {7, 7, 7};
  scale(three, x[0], x + 1, y);
  return y[0] + exp(y[1]) * cos(y[2]);
}

static double skipping(const double *x) {
  double sum = 0;
  for (int i = 0, n = three; i < n; i++) {
    if (x[i] == 0)
      continue;
    sum += x[i] * exp(x[i + 3]);
  }
  return sum * sum;
}

static double skipping_while(const double *x) {
  double sum = 1;
  for (const double *at = x, *end = x + three; at != end;) {
    double weight = *at++;
    if (weight == 0)
      continue;
    sum += weight * exp(at[2]);
  }
  return sum * sum;
}

__attribute__((noinline)) static void accumulate(int n, const double *w, const double *x,
                                                 double *total) {
  for (int i = 0; i < n; i++)
    if (w[i] != 0)
      *total += w[i] * x[i];
}
static double accumulated(const double *x) {
  double total = x[4];
  accumulate(three, x, x + 3, &total);
  return sin(total);
}

__attribute__((noinline)) static void substitute(int n, const double *lower, double *b) {
  for (int j = 0; j < n; j++)
    if (b[j] != 0) {
      b[j] /= lower[j * n + j];
      for (int i = j + 1; i < n; i++)
        b[i] -= b[j] * lower[j * n + i];
    }
}
static double solved(const double *x) {
  double lower[9] = {-2, x[3], x[4], 0, -3, x[5], 0, 0, 4}, b[3] = {x[0], x[1], x[2]};
  substitute(three, lower, b);
  return b[0] + 2 * b[1] + 3 * b[2];
}

// The rows of a compressed column are loaded under the test, but are no padding.
int starts[] = {0, 2, 2, 5}, rows[] = {0, 2, 0, 1, 2};
static double by_columns(const double *x) {
  double y[3] = {x[3], x[4], x[5]};
  for (int j = 0, n = three; j < n; j++)
    if (x[j] != 0) {
      int first = starts[j];
      y[j] += x[j] * x[first];
      for (int k = first; k < starts[j + 1]; k++)
        y[rows[k]] += (k + 1) * x[j];
    }
  return y[0] * y[1] * y[2];
}

__attribute__((noinline)) static void square_all(int n, const double *x, double *squares) {
  for (int i = 0; i < n; i++)
    squares[i] = x[i] * x[i];
}
static double with_scratch(const double *x) {
  double sum = x[5];
  for (int i = 0, n = three; i < n; i++)
    if (x[i] != 0) {
      double local[3], *block = malloc(n * sizeof *block);
      square_all(n, x + 3, local);
      square_all(n, local, block);
      sum += x[i] * (local[i] + block[n - 1 - i]);
      free(block);
    }
  return sum;
}

static int updates;
static double counted(const double *x) {
  double y[3] = {1, 2, 3};
  int used = 0;
  for (int i = 0, n = three; i < n; i++)
    if (x[i] != 0)
      y[i] += x[i] * x[i + 3], used++, updates++;
  three = 3 + (used > 3);
  return y[0] * y[1] * y[2];
}

static double in_static(const double *x) {
  static double kept[3];
  double sum = 0;
  for (int i = 0, n = three; i < n; i++)
    kept[i] = x[i];
  for (int i = 0, n = three; i < n; i++)
    if (kept[i] != 0)
      sum += kept[i] * x[i + 3];
  return sum;
}

static double saturation(double t) {
  static double last_t = -1, last_p;
  if (t != last_t)
    last_p = exp(5 - 3 / t), last_t = t;
  return last_p;
}
static double cached(const double *x) { return x[1] / saturation(x[0]) + saturation(x[0]); }

static double cached_by_loop(const double *x) {
  static double key[3] = {-1}, value;
  int same = 1;
  for (int i = 0, n = three; i < n && same; i++)
    same = key[i] == x[i];
  if (!same)
    value = x[0] * sin(x[1]) * x[2], memcpy(key, x, sizeof key);
  return value;
}

static double cached_by_bytes(const double *x) {
  static double key[3] = {-1}, value;
  if (memcmp(key, x, sizeof key) == 0)
    return value;
  memcpy(key, x, sizeof key);
  return value = x[0] * sin(x[1]) * x[2];
}

static double scattered(const double *x) {
  double y[3] = {1, 2, 3};
  for (int k = 0, n = three; k < n; k++)
    if (x[k] == 1)
      y[rows[k]] += x[k + 3];
    else
      y[rows[k]] += x[k] * x[k + 3];
  return y[0] * y[1] * y[2];
}

static void power(int n, const double *p, const double *x, double *y) {
  for (int i = 0; i < n; i++)
    if (p[i] == 3)
      y[i] = x[i] * x[i] * x[i];
    else
      y[i] = exp(p[i] * log(x[i]));
}

static void check_bits(void) {
  double p[3] = {3, 3, 3}, x[3] = {1.1, 2.3, 7.7}, plain[3], y[3];
  double dp[3] = {1, 1, 1}, dy[3];
  power(three, p, x, plain);
  __enzyme_fwddiff((void *)power, three, p, dp, enzyme_const, x, y, dy);
  CHECK_SAME_BITS(y, plain);
  CHECK_EQ(dy[2], plain[2] * log(x[2]));
  memset(y, 0, sizeof y);
  __enzyme_autodiff((void *)power, three, p, dp, enzyme_const, x, y, dy);
  CHECK_SAME_BITS(y, plain);

  // The general side gives zeros of the other sign.
  double lower[9] = {-2, 1, 1, 0, -3, 1, 0, 0, -4}, b[3] = {0}, zeros[3] = {0}, db[3] = {1};
  __enzyme_fwddiff((void *)substitute, three, enzyme_const, lower, b, db);
  CHECK_SAME_BITS(b, zeros);
  CHECK_EQ(db[0], -0.5);
}

int main(void) {
  for (int a = -1; a < 2; a++)
    CHECK_SMOOTH(scaled, a, 0.5, -0.25, 2);
  for (int zeros = 0; zeros < 8; zeros++) {
#define POINT zeros & 1, zeros & 2, zeros & 4, 0.5, -0.75, 1.25
    CHECK_SMOOTH(skipping, POINT);
    CHECK_SMOOTH(skipping_while, POINT);
    CHECK_SMOOTH(accumulated, POINT);
    CHECK_SMOOTH(solved, POINT);
    CHECK_SMOOTH(by_columns, POINT);
    CHECK_SMOOTH(with_scratch, POINT);
    CHECK_SMOOTH(counted, POINT);
    CHECK_SMOOTH(in_static, POINT);
  }
  double x[COUNT] = {0, 1, 0, 1, 1, 1}, gradient[COUNT] = {0};
  updates = 0;
  __enzyme_autodiff((void *)counted, x, gradient);
  CHECK_EQ(updates, 1);
  saturation(1.3);
  CHECK_SMOOTH(cached, 1.3, 2);
  const double seen[COUNT] = {1, 2, 3};
  cached_by_loop(seen), cached_by_bytes(seen);
  CHECK_SMOOTH(cached_by_loop, 1, 2, 3);
  CHECK_SMOOTH(cached_by_bytes, 1, 2, 3);
  CHECK_SMOOTH(scattered, 1, 1, 1, 2, 3, 4);
  check_bits();
  return check_done();
}
