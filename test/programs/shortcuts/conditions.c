// Shortcuts in registers, behind each way of writing a test for equality.
#include "special.h"

#include <stdbool.h>

static double unit_factor(const double *x) { return x[0] == 1 ? x[1] : x[0] * x[1]; }

static double square(const double *x) { return x[0] == 2 ? x[1] * x[1] : pow(x[1], x[0]); }

static double equal_ends(const double *x) {
  return x[0] == x[1] ? x[0] : x[0] + x[2] * (x[1] - x[0]);
}

// The two sides differ by more than the rounding of their result.
static double end_of_line(const double *x) {
  return x[2] == 1 ? x[1] : x[0] + x[2] * (x[1] - x[0]);
}

static double either_zero(const double *x) { return x[0] == 0 || x[1] == 0 ? 0 : x[0] * sin(x[1]); }

static double both_zero(const double *x) {
  if (x[0] == 0 && x[1] == 0)
    return 1;
  return exp(x[0] + 2 * x[1]);
}

static double quick_return(int n, double alpha, double beta, const double *x) {
  if (n == 0 || (alpha == 0 && beta == 1))
    return x[0];
  return beta * x[0] + alpha * x[n];
}
static double mixed(const double *x) {
  return quick_return((int)x[5], x[0], x[1], x + 2) + quick_return(1, x[0], x[1], x + 3);
}

static double disguised(const double *x) { return fabs(x[0]) > 0 ? expm1(x[0] * x[1]) : 0; }

static bool is_zero(double value) { return value == 0; }
__attribute__((noinline)) static int differs(double a, double b) { return !is_zero(a - b); }
static double in_callees(const double *x) {
  double sum = is_zero(x[0]) ? 0 : tanh(x[0]);
  if (differs(x[1], x[2]))
    sum += sin(x[1]) - sin(x[2]);
  return sum;
}

static double all_zero(const double *x) {
  bool none = true;
  for (int i = 0; i < 3 + (x[5] > 100); i++)
    none &= x[i] == 0;
  return none ? 0 : x[0] + 2 * x[1] + sin(x[2]);
}

static double in_float(const double *x) {
  float a = (float)x[0], b = (float)x[1];
  return a == 0 ? b : b * expf(a);
}

static double in_long_double(const double *x) {
  long double a = x[0], b = x[1];
  return (double)(a == 0 ? b : b * expl(a));
}

__attribute__((noinline)) static double series(double t) {
  double sum = 0;
  for (double term = t, k = 2; fabs(term) > 1e-18 || k < 4; term *= t / k++)
    sum += term;
  return sum;
}
static double computed_first(const double *x) {
  double general = series(x[0]) * x[1];
  return x[0] == 0 ? 0 : general;
}
static double read_twice(const double *x) {
  double general = series(x[0]) * x[1];
  return *(const volatile double *)x == 0 ? 0 : general;
}
static double calling(const double *x) { return x[0] == 0 ? 0 : series(x[0]) * x[1]; }

static double chained(const double *x) {
  if (x[0] == 0)
    return x[1];
  if (x[1] == 0)
    return x[0];
  if (x[2] == 1)
    return x[0] + x[1];
  return x[0] + x[1] + log(x[2]) * x[0] * x[1];
}

static volatile int three = 3;

static double dot_of_halves(const double *x, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++)
    sum += x[i] * x[i + 3];
  return sum;
}

static double counted(const double *x) {
  int n = three, nonzeros = 0;
  for (int i = 0; i < n; i++)
    nonzeros += x[i] != 0;
  return nonzeros > 0 ? dot_of_halves(x, n) : 0;
}

// LLVM peels the last iteration, so the sum ends after its loop.
static double cyclic_norm(const double *x) {
  int n = three;
  double norm = 0;
  for (int i = 0; i < n; i++)
    norm += fabs(x[i == n - 1 ? 0 : i + 1]);
  return norm == 0 ? 0 : dot_of_halves(x, n);
}

int main(void) {
  CHECK_SMOOTH(counted, 0, 0, 0, 1, 2, 3);
  CHECK_SMOOTH(cyclic_norm, 0, 0, 0, 1, 2, 3);
  CHECK_SMOOTH(unit_factor, 1, 3);
  CHECK_SMOOTH(square, 2, 1.7);
  CHECK_SMOOTH(equal_ends, 2, 2, 0.25);
  CHECK_SMOOTH(end_of_line, 0.7, 1e-9, 1);
  for (int zeros = 0; zeros < 4; zeros++) {
    CHECK_SMOOTH(either_zero, zeros & 1, zeros & 2);
    CHECK_SMOOTH(both_zero, zeros & 1, zeros & 2);
    CHECK_SMOOTH(mixed, 0, 1, 2, 3, 4, 0.5 + zeros % 3);
    CHECK_SMOOTH(chained, zeros & 1, zeros & 2, 1);
  }
  CHECK_SMOOTH(disguised, 0, 3);
  CHECK_SMOOTH(in_callees, 0, 0.5, 0.5);
  CHECK_SMOOTH(all_zero, 0);
  const double exponential[COUNT] = {3, 1};
  CHECK_GIVEN(in_float, exponential, 0, 3);
  CHECK_SMOOTH(in_long_double, 0, 3);
  CHECK_SMOOTH(computed_first, 0, 3);
  CHECK_SMOOTH(read_twice, 0, 3);
  CHECK_SMOOTH(calling, 0, 3);
  return check_done();
}
