// Strided reads that are copied to rows of their own: the fields of records, and a matrix's columns.
#include "sizes.h"

static double pull(const double *a, const double *b) {
  return b[2] / sqrt(0.1 + (a[0] - b[0]) * (a[0] - b[0]) + (a[1] - b[1]) * (a[1] - b[1]));
}

#define PAIRS(name, first, end)                                                                    \
  static double name(const double *x, const double *data, int d, int k, int n) {                   \
    double sum = x[k];                                                                             \
    int bodies = n < 40 ? d : 2 * d + 2;                                                           \
    for (int i = 0; i < bodies; i++)                                                               \
      for (int j = (first); j < (end); j++)                                                        \
        sum += data[2 * j] * pull(x + 3 * i, x + 3 * j);                                           \
    return sum;                                                                                    \
  }                                                                                                \
  CHECK_OBJECTIVE(name)

PAIRS(later, i + 1, bodies)
PAIRS(muchLater, i + 3, bodies)
PAIRS(earlier, 0, i)
PAIRS(all, 0, bodies)

// The records change between the rows.
static double moving(const double *x, const double *data, int d, int k, int n) {
  double at[Parameters], sum = data[n];
  for (int i = 0; i < Parameters; i++)
    at[i] = x[i];
  for (int i = 0; i < d + k; i++) {
    for (int j = i + 1; j < d + k; j++)
      sum += pull(at + 3 * i, at + 3 * j);
    at[3 * (d + k - 1)] += 0.01 * sum;
  }
  return sum;
}
CHECK_OBJECTIVE(moving)

static double layer(const double *x, const double *data, int d, int k, int n) {
  double out[Samples], sum = x[23];
  for (int s = 0; s < n; s++)
    for (int j = 0; j < k; j++) {
      double z = x[20 + j % 3];
      for (int i = 0; i < d; i++)
        z += data[s * d + i] * x[i * k + j];
      out[s * k + j] = sin(z);
    }
  for (int at = 0; at < n * k; at++)
    sum = 0.9 * sum + out[at];
  return sum;
}
CHECK_OBJECTIVE(layer)

// The matrix changes between the products.
static double learning(const double *x, const double *data, int d, int k, int n) {
  double w[Parameters], state = x[23];
  for (int i = 0; i < Parameters; i++)
    w[i] = x[i];
  for (int s = 0; s < n; s++) {
    for (int j = 0; j < k; j++)
      for (int i = 0; i < d; i++)
        state = 0.5 * state + data[s + i] * w[i * k + j];
    w[s % 7] += 0.1 * sin(state);
  }
  return state;
}
CHECK_OBJECTIVE(learning)

// Neighbouring terms read neighbouring elements, so they run in batches.
static double filter(const double *x, const double *data, int d, int k, int n) {
  double sum = x[23];
  for (int i = 0; i < n % 20; i++) {
    double z = 0;
    for (int j = 0; j < d; j++)
      z += x[i + j] * data[j + k];
    sum += z * z;
  }
  return sum;
}
CHECK_OBJECTIVE(filter)

int main(void) { return check_done(); }
