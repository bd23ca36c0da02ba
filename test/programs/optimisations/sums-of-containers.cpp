// Sums whose terms allocate, may throw, or search for a winner.
//
// FLAGS: -fno-math-errno
#include "sizes.h"

#include <algorithm>
#include <vector>

static double hiddenLayer(const double *x, const double *data, int d, int k, int n) {
  std::vector<double> shift(x + 20, x + 24);
  double sum = 0;
  for (int i = 0; i < n; i++) {
    std::vector<double> hidden(k);
    for (int c = 0; c < k; c++)
      for (int j = 0; j < d; j++)
        hidden[c] += x[c * d + j] * data[i * d + j];
    double y = 0;
    for (size_t c = 0; c < hidden.size(); c++)
      y += std::tanh(hidden[c] + shift[c]);
    sum += y * y;
  }
  return sum;
}
CHECK_OBJECTIVE(hiddenLayer)

static double nearest(const double *x, const double *data, int d, int k, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++) {
    double best = 1 + x[23]; // It wins where all are far.
    for (int c = 0; c < k; c++) {
      double distance = 0.01 * c;
      for (int j = 0; j < d; j++)
        distance += (data[i * d + j] - x[c * d + j]) * (data[i * d + j] - x[c * d + j]);
      best = std::min(best, distance);
    }
    sum += best;
  }
  return sum;
}
CHECK_OBJECTIVE(nearest)

// The losers' slopes are infinite, and both ends of the range are wanted.
static double range(const double *x, const double *data, int d, int k, int n) {
  double low = INFINITY, high = 0.1;
  for (int j = 0; j < d + k; j++) {
    double root = std::sqrt(j % 2 ? 0 * x[j] * x[j] : 2 + x[j]);
    high = std::fmax(root, high);
    low = x[j] * data[n] < low ? x[j] * data[n] : low;
  }
  return high * low;
}
CHECK_OBJECTIVE(range)

// The state is read again and again, and then replaced.
static double recurrent(const double *x, const double *data, int d, int k, int n) {
  std::vector<double> state(x + 20, x + 20 + d), next(d);
  for (int t = 0; t < n; t++) {
    for (int g = 0; g < d; g++) {
      double z = data[t] * k;
      for (int j = 0; j < d; j++)
        z += x[g * d + j] * state[j];
      next[g] = z;
    }
    for (int j = 0; j < d; j++)
      state[j] = std::tanh(next[j]);
  }
  return d ? state[0] : x[0];
}
CHECK_OBJECTIVE(recurrent)

static double checked(const double *x, int n) {
  std::vector<double> copy(x, x + 2);
  double sum = 0;
  for (int i = 0; i < n; i++) {
    if (i == 50)
      throw i;
    for (int j = 0; j < n; j++)
      sum += std::exp(copy[j % 2]);
  }
  return sum;
}

int main() {
  double x[2] = {0, 1}, dx[2] = {};
  __enzyme_autodiff((void *)checked, x, dx, 2);
  CHECK_EQ(dx[1], 2 * std::exp(1));
  try {
    __enzyme_autodiff((void *)checked, x, dx, 60);
    CHECK_EQ(0, 1);
  } catch (int) {
    CHECK_EQ(dx[0], 2); // A request that throws adds nothing.
  }
  return check_done();
}
