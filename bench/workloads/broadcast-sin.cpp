// sum(sin(x)^2) over a 4-D array whose middle indices share one loop and carry like an odometer.
//
// FLAGS: -fveclib=libmvec
// VARIANT: loop-passes-off -kinase-canonicalize-loops=false
#include "broadcast.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <numeric>

namespace BENCH_NAMESPACE {

float energy(const Array<4> *x) {
  int64_t n0 = x->extent[0], n1 = x->extent[1], n2 = x->extent[2], n3 = x->extent[3];
  float *y = static_cast<float *>(std::malloc(sizeof(float) * n0 * n1 * n2 * n3));
  if (n1 != 0 && n2 != 0 && n3 != 0)
    for (int64_t l = 0; l != n3; l++)
      for (int64_t j = 1, k = 1;;) {
        int64_t from = ((pinned(l, n3) * n2 + pinned(k - 1, n2)) * n1 + pinned(j - 1, n1)) * n0;
        int64_t to = ((l * n2 + k - 1) * n1 + j - 1) * n0;
        for (int64_t i = 0; i != n0; i++)
          y[to + i] = std::sin(x->data[from + pinned(i, n0)]);
        if (!isLast(j, n1))
          j++;
        else if (!isLast(k, n2))
          j = 1, k++;
        else
          break;
      }
  float sum = sumOfSquares(y, n0 * n1 * n2 * n3);
  std::free(y);
  return sum;
}

void addReferenceGradient(const float *__restrict x, float *__restrict dx, int64_t count) {
  for (int64_t i = 0; i < count; i++)
    dx[i] += 2 * std::sin(x[i]) * std::cos(x[i]);
}

void addSimplifiedGradient(const float *__restrict x, float *__restrict dx, int64_t count) {
  for (int64_t i = 0; i < count; i++)
    dx[i] += std::sin(2 * x[i]);
}

struct BroadcastSin {
  Array<4> x = bench::opaque(Array<4>{nullptr, {32, 32, 1, 32L * bench::scale()}}), dx = x;
  std::vector<float> values = bench::uniform<float>(x.count(), -3, 3, 1);
  std::vector<float> gradient = std::vector<float>(values.size());

  BroadcastSin() {
    x.data = values.data();
    dx.data = gradient.data();
  }

  float primal() { return energy(&x); }

  void reference() { addReferenceGradient(x.data, dx.data, x.count()); }

  void simplified() { addSimplifiedGradient(x.data, dx.data, x.count()); }

  void automatic() { __enzyme_autodiff((void *)energy, enzyme_dup, &x, &dx); }
};

BENCH_WORKLOAD(BroadcastSin);

// Standard algorithms on vectors.
float energyByAlgorithms(const std::vector<float> &x) {
  std::vector<float> y(x.size());
  std::transform(x.begin(), x.end(), y.begin(), [](float value) { return std::sin(value); });
  return std::inner_product(y.begin(), y.end(), y.begin(), 0.0f);
}

struct ByAlgorithms : BroadcastSin {
  float primal() { return energyByAlgorithms(values); }

  void automatic() {
    __enzyme_autodiff((void *)energyByAlgorithms, enzyme_dup, &values, &gradient);
  }
};

BENCH_STYLE("algorithms", ByAlgorithms);

} // namespace BENCH_NAMESPACE
