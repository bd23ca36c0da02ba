// Half the squared error of a polynomial with m coefficients at n samples (t, y).
#include "kernels.h"

#include <algorithm>

namespace BENCH_NAMESPACE {

double squaredError(const double *coefficients, const double *t, const double *y, int m, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++) {
    double residual = y[i], power = 1;
    for (int j = 0; j < m; j++) {
      residual -= coefficients[j] * power;
      power *= t[i];
    }
    sum += residual * residual;
  }
  return sum / 2;
}

// Horner's rule on blocks of samples, one to a vector lane, with a partial sum for each lane.
class ReferenceGradient {
public:
  ReferenceGradient(long m, long n) : m(m), n(n), partialSums(m * lanes) {}

  void add(const double *coefficients, const double *t, const double *y, double *gradient) {
    std::fill(partialSums.begin(), partialSums.end(), 0);
    long i = 0;
    for (; i + 2 * lanes <= n; i += 2 * lanes)
      addBlock(coefficients, t + i, y + i);
    for (; i < n; i++)
      addSample(coefficients, t[i], y[i], gradient);
    for (long j = 0; j < m; j++)
      gradient[j] += sumOf(&partialSums[j * lanes], lanes);
  }

private:
  // Two independent halves hide the latency of the recurrences.
  void addBlock(const double *coefficients, const double *t, const double *y) {
    Lanes tLow = lanesAt(t), tHigh = lanesAt(t + lanes), low = 0, high = 0;
    for (long j = m; j--;) {
      low = low * tLow + coefficients[j];
      high = high * tHigh + coefficients[j];
    }
    low -= lanesAt(y);
    high -= lanesAt(y + lanes);
    for (double *sum = partialSums.data(), *end = sum + m * lanes; sum != end; sum += lanes) {
      lanesAt(sum) += low + high;
      low *= tLow;
      high *= tHigh;
    }
  }

  void addSample(const double *coefficients, double t, double y, double *gradient) const {
    double term = 0;
    for (long j = m; j--;)
      term = term * t + coefficients[j];
    term -= y;
    for (long j = 0; j < m; j++, term *= t)
      gradient[j] += term;
  }

  long m, n;
  std::vector<double> partialSums;
};

struct LeastSquares {
  int m = bench::opaque(24), n = 8000 * bench::scale();
  std::vector<double> coefficients = bench::uniform(m, -1, 1, 1);
  std::vector<double> t = bench::uniform(n, -1, 1, 2), y = bench::uniform(n, -1, 1, 3);
  std::vector<double> gradient = std::vector<double>(m);
  ReferenceGradient referenceGradient{m, n};

  double primal() { return squaredError(coefficients.data(), t.data(), y.data(), m, n); }

  void reference() {
    referenceGradient.add(coefficients.data(), t.data(), y.data(), gradient.data());
  }

  void automatic() {
    __enzyme_autodiff((void *)squaredError, enzyme_dup, coefficients.data(), gradient.data(),
                      enzyme_const, t.data(), enzyme_const, y.data(), enzyme_const, m, enzyme_const,
                      n);
  }
};

BENCH_WORKLOAD(LeastSquares);

} // namespace BENCH_NAMESPACE
