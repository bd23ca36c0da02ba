// A sum of no terms is zero on an open set, where the sides of a test may agree by chance.
#include "special.h"

static volatile int count;

static double weighted(const double *x) {
  int n = count;
  double total = 0, sum = 0;
  for (int i = 0; i < n; i++) {
    total += x[i];
    sum += x[i] * x[i + 1];
  }
  if (total == 0)
    return x[1];
  return sum + total * x[2] + (n ? 1 : 2) * x[1];
}

static double by_norm(const double *x) {
  int n = count;
  double squares = 0;
  for (int row = 0; row < 2; row++)
    for (int i = 0; i < n; i++)
      squares += x[2 * row + i] * x[2 * row + i];
  return 2 * squares == 0 ? x[1] : sin(squares) + (n ? 1 : 3) * x[1] + n * x[0];
}

int main(void) {
  CHECK_SMOOTH(weighted, 1, 0, 2);
  CHECK_SMOOTH(by_norm, 1, 0, 2);
  count = 2;
  CHECK_SMOOTH(weighted, 0, 0, 2);
  CHECK_SMOOTH(by_norm, 0, 0, 0, 0);
  return check_done();
}
