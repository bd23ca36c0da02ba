// log(sum(exp(x))), shifted by the largest element so that nothing overflows.
#include "kernels.h"

#include <algorithm>
#include <cmath>

namespace BENCH_NAMESPACE {

double logSumExp(const double *x, int n) {
  double largest = x[0];
  for (int i = 1; i < n; i++)
    largest = std::max(largest, x[i]);
  double sum = 0;
  for (int i = 0; i < n; i++)
    sum += std::exp(x[i] - largest);
  return largest + std::log(sum);
}

// The softmax, with one exponential for each element.
void addReferenceGradient(const double *x, double *dx, double *weights, long n) {
  double largest = x[0];
  for (long i = 0; i < n; i++)
    largest = std::fmax(largest, x[i]);
  for (long i = 0; i < n; i++)
    weights[i] = std::exp(x[i] - largest);
  addScaled(dx, 1 / sumOf(weights, n), weights, n);
}

struct LogSumExp {
  int n = 10000 * bench::scale();
  std::vector<double> x = bench::uniform(n, -5, 5, 1);
  std::vector<double> gradient = std::vector<double>(n), scratch = gradient;

  double primal() { return logSumExp(x.data(), n); }

  void reference() { addReferenceGradient(x.data(), gradient.data(), scratch.data(), n); }

  void automatic() {
    __enzyme_autodiff((void *)logSumExp, enzyme_dup, x.data(), gradient.data(), enzyme_const, n);
  }
};

BENCH_WORKLOAD(LogSumExp);

} // namespace BENCH_NAMESPACE
