// Products whose rows can't be bounded beforehand: vectors of vectors, a called dot product and rows
// that are picked by an index. Each needs memory for its arrays, and not for its multiplications.
#include "check.h"

#include <sys/resource.h>
#include <vector>

using Row = std::vector<double>;
using Matrix = std::vector<Row>;

[[gnu::noinline]] static double dot(const Row &a, const Row &b) {
  double sum = 0;
  for (size_t k = 0; k < a.size(); k++)
    sum += a[k] * b[k];
  return sum;
}

struct Net {
  Matrix weights, in, out;
};

static Net zeros(size_t n) { return {Matrix(n, Row(n)), Matrix(n, Row(n)), Matrix(n, Row(n))}; }

static double loss(Net &net, int layers) {
  size_t n = net.in.size();
  for (int layer = 0; layer < layers; layer++) {
    for (size_t i = 0; i < n; i++)
      for (size_t j = 0; j < n; j++)
        net.out[i][j] = dot(net.in[i], net.weights[j * 7 % n]);
    // The same addresses hold other values in the next layer, but for the first row.
    for (size_t i = 1; i < n; i++)
      for (size_t j = 0; j < n; j++)
        net.in[i][j] = sin(net.out[i][j]);
    net.weights[3][5] += net.out[0][0];
  }
  return net.out[0][1] * net.out[2][3] + net.out[n - 1][4];
}

static Net filled(size_t n) {
  Net net = zeros(n);
  for (size_t i = 0; i < n; i++)
    for (size_t j = 0; j < n; j++) {
      net.weights[i][j] = cos(double(i * i + 3 * j * j)) / 12;
      net.in[i][j] = sin(double(i + j * j));
    }
  return net;
}

static double lossFrom(Net net) { return loss(net, 3); }

// Equal values in one place need not have equal tangents.
static double squares(double *x, double *y, int n) {
  for (int round = 0; round < 3; round++) {
    for (int i = 0; i < n; i++)
      y[0] += x[i] * x[i] * y[1];
    for (int i = 0; i < n; i++)
      x[i] *= y[2];
  }
  return y[0];
}

static double slope(double factor, int n) {
  Row x(n, 0.5), dx(n), y = {0, 1, factor}, dy(3);
  __enzyme_autodiff((void *)squares, x.data(), dx.data(), y.data(), dy.data(), n);
  return dx[1];
}

int main() {
  volatile int n = 160, length = 40;
  Net start = filled(n), net = start, shadow = zeros(n);
  __enzyme_autodiff((void *)loss, &net, &shadow, 3);
  rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  CHECK_EQ(fmax(0, usage.ru_maxrss / 1024.0 - 48), 0);
  CHECK_FD(shadow.weights[3][5], lossFrom(start), start.weights[3][5]);
  CHECK_FD(shadow.in[0][9], lossFrom(start), start.in[0][9]);
  CHECK_FD(shadow.in[2][1], lossFrom(start), start.in[2][1]);

  // The slope is 1 + f^2 + f^4.
  CHECK_EQ(__enzyme_fwddiff<double>((void *)slope, 1.0, 1.0, int(length)), 6);
  return check_done();
}
