// Sums that are updated under branches.
#include "check.h"

static double huber(const double *x, const int *labels, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++) {
    double miss = x[i] * x[n - 1 - i] - 0.1 * labels[i];
    if (fabs(miss) < 0.3)
      sum += 0.5 * miss * miss;
    else
      sum += 0.3 * (fabs(miss) - 0.15);
  }
  return sum;
}

static double cases(const double *x, const int *labels, int n) {
  double sum = 1, other = 0;
  for (int i = 0; i < n; i++) {
    if (x[i] < 0)
      continue;
    switch (labels[i]) {
    case 0:
    case 3:
      sum += sqrt(x[i]);
      break;
    case 1:
      sum -= log(x[i]);
      other += x[i];
      break;
    case 2:
      sum += x[i];
      sum += x[i] * x[0];
      break;
    default:
      break;
    }
  }
  return sum * other;
}

// The root of a negative number is never added, and must leave no NaN.
__attribute__((noinline)) static double root(const double *x, int i) { return sqrt(x[i]) * x[1]; }

static double signs(const double *x, const int *labels, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++) {
    int counts = x[i] > 0;
    double term = root(x, i);
    if (counts)
      sum += term;
  }
  for (int i = 0; i < n; i++) {
    double term = 3 * root(x, 0);
    if (labels[i] % 2)
      sum -= term;
    else
      sum += term;
  }
  return sum;
}

// Two ways to go on from the sum meet in one place.
static double candidates(const double *x, const int *labels, int n) {
#pragma STDC FP_CONTRACT OFF
  double sum = 0;
  for (int i = 0; i < n; i++) {
    double a = x[i], b = x[n - 1 - i], other;
    int label = labels[i];
    if (a > 0)
      other = sum + a * a, sum -= 3 * a * b;
    else
      other = sum - b * b * a, sum += b / 7;
    sum = label > 1 ? other : sum;
  }
  return sum;
}

static double nested(const double *x, const int *labels, int n) {
#pragma STDC FP_CONTRACT OFF
  double sum = 0;
  for (int i = 0; i < n; i++)
    if (labels[i] > 1) {
      if (x[i] > 0)
        sum += log(x[i]);
      else
        sum -= x[i] * x[0];
    } else if (labels[i]) {
      sum += exp(x[i]);
    }
  return sum * sum;
}

enum { Size = 37 };

#define CHECK_SUM(f)                                                                               \
  {                                                                                                \
    double dx[Size] = {0};                                                                         \
    __enzyme_autodiff((void *)f, x, dx, enzyme_const, labels, n);                                  \
    for (int i = 0; i < Size; i++)                                                                 \
      CHECK_FD(dx[i], f(x, labels, n), x[i]);                                                      \
  }

int main(void) {
  volatile int n = Size;
  double x[Size];
  int labels[Size];
  for (int i = 0; i < Size; i++) {
    x[i] = cos(i * i) + (cos(i * i) > 0 ? 0.05 : -0.05);
    labels[i] = i * 7 % 5;
  }
  CHECK_SUM(huber)
  CHECK_SUM(cases)
  CHECK_SUM(signs)
  CHECK_SUM(candidates)
  CHECK_SUM(nested)
  return check_done();
}
