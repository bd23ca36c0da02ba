// Sums over the pairs of an array's records, whose fields are copied to rows of their own.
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

int main(void) { return check_done(); }
