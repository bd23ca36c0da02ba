// Vectors that are filled and then folded.
#include "sizes.h"

#include <numeric>
#include <vector>

using Vector = std::vector<double>;

static double residuals(const double *x, const double *data, int d, int k, int n) {
  Vector r(n);
  for (int i = 0; i < n; i++)
    r[i] = x[d] * sin(x[k] * i) - data[i];
  double sum = 0;
  for (double each : r)
    sum += each * each;
  return sum;
}
CHECK_OBJECTIVE(residuals)

static Vector squared(const Vector &v) {
  Vector result(v.size());
  for (size_t i = 0; i < v.size(); i++)
    result[i] = v[i] * v[i];
  return result;
}

static double chained(const double *x, const double *data, int d, int k, int n) {
  Vector r(n);
  for (int i = 0; i < n; i++)
    r[i] = x[d] * sin(x[k] * i) - data[i];
  Vector squares = squared(r);
  return std::accumulate(squares.begin(), squares.end(), 0.0);
}
CHECK_OBJECTIVE(chained)

// The first element keeps its initial value.
static double partlyFilled(const double *x, const double *data, int d, int k, int n) {
  Vector r(n, 0.5);
  for (int i = 1; i < n; i++)
    r[i] = x[d] * data[i];
  double sum = 0;
  for (int i = 0; i < n; i++)
    sum += sin(r[i] * x[k]);
  return sum;
}
CHECK_OBJECTIVE(partlyFilled)

int main() { return check_done(); }
