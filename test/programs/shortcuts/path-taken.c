// Where the general side is singular, disagrees or is not safe to run, the path taken decides.
#include "special.h"

#include <stdlib.h>

static volatile int three = 3;

static double sinc(const double *x) { return x[1] * (x[0] == 0 ? 1 : sin(x[0]) / x[0]); }
static double root(const double *x) { return x[1] + (x[0] == 0 ? 0 : pow(x[0], 0.7)); }
static double entropy(const double *x) { return x[1] + (x[0] == 0 ? 0 : x[0] * log(x[0])); }
static double flat(const double *x) { return x[1] + (x[0] == 0 ? 0 : exp(-1 / (x[0] * x[0]))); }
static double jump(const double *x) { return x[0] == 0 ? x[1] : x[0] + x[1] * x[1] + 1; }

__attribute__((noinline)) static double cube_root(double x) { return cbrt(x); }
static double root_in_callee(const double *x) { return x[1] + (x[0] == 0 ? 0 : cube_root(x[0])); }

// At rest these formulas give the same, by chance.
static double by_mode(const double *x) { return x[0] == 0 ? x[1] : x[1] * x[1]; }
static double by_law(const double *x) {
  if (x[0] == 0)
    return sin(x[1]);
  return x[0] * x[2] + x[3] * x[1];
}

double *volatile nowhere;
static double absent(const double *x) {
  double sum = x[1];
  const double *extra = nowhere;
  if (x[0] != 0)
    for (int i = 0, n = three; i < n; i++)
      sum += x[0] * extra[i + 100000];
  return sum;
}

int columns[] = {-1, 1 << 30, -1};
static double padded(const double *x) {
  double sum = x[1];
  for (int k = 0, n = three; k < n; k++)
    if (x[k + 3] != 0)
      sum += x[k + 3] * x[columns[k]];
  return sum;
}

static double endless(const double *x) {
  if (x[0] == 0)
    return x[1];
  double mantissa = fabs(x[0]);
  while (mantissa < 1)
    mantissa *= 2;
  return x[1] + x[0] * mantissa;
}

static double factorial(double n) { return n == 0 ? 1 : n * factorial(n - 1); }
static double bottomless(const double *x) { return x[1] * factorial(x[0]); }

static volatile int divisor;
static double dividing(const double *x) {
  int by = divisor;
  return x[0] == 0 ? x[1] : x[1] + x[0] * (double)(three / by);
}

static double stopping(const double *x) {
  if (x[0] == 0)
    return x[1];
  if (x[0] <= 0)
    abort();
  return x[1] + x[0];
}

static double drawing(const double *x) { return x[0] == 0 ? x[1] : x[1] + x[0] * rand(); }

// Output on the short side is no obstacle.
static double announcing(const double *x) {
  if (x[0] == 0) {
    putchar('.');
    return x[1];
  }
  return x[1] + 2 * x[0];
}

static void compress(int n, const double *x, double *packed) {
  for (int i = 0, count = 0; i < n; i++)
    if (x[i] != 0)
      packed[count++] = x[i];
}

int main(void) {
  const double second[COUNT] = {0, 1};
  CHECK_GIVEN(sinc, second, 0, 2);
  CHECK_GIVEN(root, second, 0, 2);
  CHECK_GIVEN(entropy, second, 0, 2);
  CHECK_GIVEN(flat, second, 0, 2);
  CHECK_GIVEN(jump, second, 0, 2);
  CHECK_GIVEN(root_in_callee, second, 0, 2);
  CHECK_GIVEN(by_mode, second, 0, 0);
  CHECK_GIVEN(by_law, second, 0, 0, 0, 5);
  CHECK_GIVEN(absent, second, 0, 2);
  CHECK_GIVEN(padded, second, 0, 2);
  CHECK_GIVEN(endless, second, 0, 2);
  CHECK_GIVEN(bottomless, second, 0, 2);
  CHECK_GIVEN(dividing, second, 0, 2);
  CHECK_GIVEN(stopping, second, 0, 2);

  srand(1);
  int first = rand();
  srand(1);
  CHECK_GIVEN(drawing, second, 0, 2);
  CHECK_EQ(rand(), first);

  double x[COUNT] = {0, 2, 0}, dx[COUNT] = {0};
  char shown[64] = {0};
  setvbuf(stdout, shown, _IOFBF, sizeof shown);
  __enzyme_autodiff((void *)announcing, x, dx);
  CHECK_EQ(strcmp(shown, "."), 0);
  CHECK_EQ(dx[0], 2);
  setvbuf(stdout, NULL, _IONBF, 0);

  double packed[2] = {0}, tangents[2] = {0}, ones[3] = {1, 1, 1};
  __enzyme_fwddiff((void *)compress, three, x, ones, packed, tangents);
  CHECK_EQ(tangents[0], 1);
  CHECK_EQ(tangents[1], 0);
  return check_done();
}
