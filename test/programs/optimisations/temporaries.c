// Arrays that are filled and then folded, and near misses in which the array has to stay.
#include "sizes.h"

#include <stdlib.h>

__attribute__((noinline)) static double *scaled(const double *a, const double *b, double by,
                                                int n) {
  double *result = malloc(n * sizeof(double));
  for (int i = 0; i < n; i++)
    result[i] = by * a[i] * sin(b[i]);
  return result;
}

static double chain(const double *x, const double *data, int d, int k, int n) {
  double sum = 0;
  for (int round = 1; round <= k; round++) {
    double *first = scaled(x, data + n, 1.0 / round, 4 * d);
    double *second = scaled(first, x + 2, x[round], 4 * d);
    for (int i = 0; i < 4 * d; i++)
      sum += second[i] / (1 + i);
    free(first);
    free(second);
  }
  return sum;
}
CHECK_OBJECTIVE(chain)

// The fold depends on the order, on the index and on another array.
static double outerProduct(const double *x, const double *data, int d, int k, int n) {
  double *t = malloc(sizeof(double) * d * n), state = x[k];
  for (int i = 0; i < d; i++)
    for (int j = 0; j < n; j++)
      t[i * n + j] = x[i] * cos(x[5] * j);
  for (int at = 0; at < d * n; at++)
    state = 0.9 * state + (t[at] - data[at]) * t[at] * 0.01 * at;
  free(t);
  return state;
}
CHECK_OBJECTIVE(outerProduct)

static double transposed(const double *x, const double *data, int d, int k, int n) {
  double *t = malloc(sizeof(double) * d * n), state = x[k];
  for (int j = 0; j < n; j++)
    for (int i = 0; i < d; i++)
      t[i * n + j] = x[i] * cos(x[5] * j);
  for (int at = 0; at < d * n; at++)
    state = 0.9 * state + t[at] * data[at];
  free(t);
  return state;
}
CHECK_OBJECTIVE(transposed)

static double withGaps(const double *x, const double *data, int d, int k, int n) {
  double *t = calloc(n, sizeof(double)), sum = x[d];
  for (int i = 0; i < n; i++)
    if (data[i] > 0)
      t[i] = x[k] * data[i];
  for (int i = 0; i < n; i++)
    sum += cos(t[i] + x[7]);
  free(t);
  return sum;
}
CHECK_OBJECTIVE(withGaps)

static double gapsPassedOver(const double *x, const double *data, int d, int k, int n) {
  double *t = malloc(n * sizeof(double)), sum = x[d];
  for (int i = 0; i < n; i++)
    if (data[i] > 0)
      t[i] = x[k] * data[i];
  for (int i = 0; i < n; i++) {
    double stored = t[i], other = x[7];
    sum += data[i] > 0 ? stored : other;
  }
  free(t);
  return sum;
}
CHECK_OBJECTIVE(gapsPassedOver)

static double filledAgain(const double *x, const double *data, int d, int k, int n) {
  double *t = malloc(n * sizeof(double)), sum = x[d];
  for (int round = 0; round < k; round++)
    for (int i = 0; i < n; i++)
      t[i] = x[round] * data[i];
  for (int i = 0; i < n; i++)
    sum += t[i] * t[i];
  free(t);
  return sum;
}
CHECK_OBJECTIVE(filledAgain)

static double changedBetween(const double *x, const double *data, int d, int k, int n) {
  double *t = malloc(n * sizeof(double)), weights[4] = {1, 2, 3, 4}, sum = 0;
  for (int i = 0; i < n; i++)
    t[i] = x[i % 5] * data[i];
  weights[d % 4] = x[k];
  for (int i = 0; i < n; i++)
    sum += t[i] * weights[i % 4];
  free(t);
  return sum;
}
CHECK_OBJECTIVE(changedBetween)

// The fold must not read through its null pointer early.
static double notAlwaysFolded(const double *x, const double *data, int d, int k, int n) {
  const double *weights = d > 1 ? data : NULL;
  double *t = malloc(n * sizeof(double)), sum = x[k];
  for (int i = 0; i < n; i++)
    t[i] = x[i % 5] * data[i];
  if (weights)
    for (int i = 0; i < n; i++)
      sum += t[i] * weights[i];
  free(t);
  return sum;
}
CHECK_OBJECTIVE(notAlwaysFolded)

int main(void) { return check_done(); }
