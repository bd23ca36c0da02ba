// The Jacobians of a chain of small layers tanh(W x + b) at many points, by forward mode at
// width 8.
//
// A Jacobian is stored column by column. The number of inputs is a multiple of the width.
#include "kernels.h"

#include <algorithm>
#include <cmath>

namespace BENCH_NAMESPACE {

constexpr int width = 8;

// The parameters are each layer's W and then its b.
struct Chain {
  std::vector<int> sizes;
  std::vector<double> parameters;

  int widest() const { return *std::max_element(sizes.begin(), sizes.end()); }
};

void evaluate(const Chain &chain, const double *in, double *out) {
  std::vector<double> x(chain.widest()), y(x.size());
  std::copy_n(in, chain.sizes.front(), x.begin());
  const double *weights = chain.parameters.data();
  for (size_t layer = 1; layer < chain.sizes.size(); layer++) {
    int rows = chain.sizes[layer], columns = chain.sizes[layer - 1];
    const double *biases = weights + rows * columns;
    for (int i = 0; i < rows; i++) {
      double z = biases[i];
      for (int j = 0; j < columns; j++)
        z += weights[i * columns + j] * x[j];
      y[i] = std::tanh(z);
    }
    x.swap(y);
    weights = biases + rows;
  }
  std::copy_n(x.begin(), chain.sizes.back(), out);
}

// Carries each value's eight tangents in one vector. Like a request, a pass computes the values
// too.
class ReferenceGradient {
public:
  explicit ReferenceGradient(const Chain &chain)
      : chain(chain), x(chain.widest()), y(x), dx(x.size()), dy(dx) {}

  void push(const double *in, const double *directions, double *columns) {
    long inputs = chain.sizes.front(), outputs = chain.sizes.back();
    std::copy_n(in, inputs, x.begin());
    for (long j = 0; j < inputs; j++)
      for (int lane = 0; lane < width; lane++)
        dx[j][lane] = directions[lane * inputs + j];
    const double *weights = chain.parameters.data();
    for (size_t layer = 1; layer < chain.sizes.size(); layer++) {
      apply(weights, chain.sizes[layer], chain.sizes[layer - 1]);
      weights += chain.sizes[layer] * (chain.sizes[layer - 1] + 1);
    }
    for (long i = 0; i < outputs; i++)
      for (int lane = 0; lane < width; lane++)
        columns[lane * outputs + i] = dx[i][lane];
  }

private:
  using Tangents = double __attribute__((ext_vector_type(width)));

  void apply(const double *weights, long rows, long columns) {
    for (long i = 0; i < rows; i++)
      y[i] = weights[rows * columns + i] + dotOf(weights + i * columns, x.data(), columns);
    for (long i = 0; i < rows; i++)
      y[i] = std::tanh(y[i]);
    pushRows<8>(weights, 0, rows, columns);
    x.swap(y);
    dx.swap(dy);
  }

  // Several rows at a time hide the latency of their sums.
  template <int Height> void pushRows(const double *weights, long i, long rows, long columns) {
    for (; i + Height <= rows; i += Height) {
      Tangents sums[Height] = {};
      for (long j = 0; j < columns; j++)
        for (int r = 0; r < Height; r++)
          sums[r] += weights[(i + r) * columns + j] * dx[j];
      for (int r = 0; r < Height; r++)
        dy[i + r] = (1 - y[i + r] * y[i + r]) * sums[r];
    }
    if constexpr (Height > 1)
      pushRows<Height / 2>(weights, i, rows, columns);
  }

  const Chain &chain;
  std::vector<double> x, y;
  std::vector<Tangents> dx, dy;
};

Chain chainOf(const std::vector<int> &sizes) {
  size_t count = 0;
  for (size_t layer = 1; layer < sizes.size(); layer++)
    count += sizes[layer] * (sizes[layer - 1] + 1);
  return {sizes, bench::uniform(count, -0.4, 0.4, 1)};
}

struct JacobianColumns {
  int inputs = bench::opaque(2 * width), outputs = bench::opaque(10), count = 32 * bench::scale();
  Chain chain = chainOf({inputs, bench::opaque(24), bench::opaque(32), bench::opaque(20), outputs});
  std::vector<double> points = bench::uniform(count * inputs, -1, 1, 2);
  std::vector<double> identity = std::vector<double>(inputs * inputs);
  std::vector<double> values = std::vector<double>(outputs);
  std::vector<double> gradient = std::vector<double>(count * inputs * outputs);
  ReferenceGradient referenceGradient{chain};

  JacobianColumns() {
    for (int j = 0; j < inputs; j++)
      identity[j * inputs + j] = 1;
  }

  template <class Pass> void forEachPass(Pass pass) {
    for (int p = 0; p < count; p++)
      for (int j = 0; j < inputs; j += width)
        pass(&points[p * inputs], &identity[j * inputs], &gradient[(p * inputs + j) * outputs]);
  }

  void primal() {
    for (int p = 0; p < count; p++)
      evaluate(chain, &points[p * inputs], values.data());
  }

  void reference() {
    forEachPass([&](const double *point, const double *directions, double *columns) {
      referenceGradient.push(point, directions, columns);
    });
  }

  void automatic() {
    forEachPass([&](const double *point, const double *directions, double *columns) {
      __enzyme_fwddiff((void *)evaluate, enzyme_width, width, enzyme_const, &chain, enzyme_dupv,
                       inputs * sizeof(double), point, directions, enzyme_dupv,
                       outputs * sizeof(double), values.data(), columns);
    });
  }
};

BENCH_WORKLOAD(JacobianColumns);

} // namespace BENCH_NAMESPACE
