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

// Works on blocks of samples, one to a vector lane, with a partial sum for each lane. It computes
// the powers again on the way back.
class ReferenceGradient {
public:
  explicit ReferenceGradient(long m) : m(m), partialSums(m * half) {}

  // The loss's slope by a residual is that residual, up to ±`limit`.
  void add(const double *coefficients, const double *t, const double *y, long n, double *gradient,
           double limit = INFINITY) {
    std::fill(partialSums.begin(), partialSums.end(), 0);
    long i = 0;
    for (; i + width <= n; i += width)
      addBlock(coefficients, t + i, y + i, limit);
    if (i < n) {
      // The padding lies on the polynomial.
      double lastT[width] = {}, lastY[width];
      std::fill_n(lastY, width, coefficients[0]);
      std::copy(t + i, t + n, lastT);
      std::copy(y + i, y + n, lastY);
      addBlock(coefficients, lastT, lastY, limit);
    }
    for (long j = 0; j < m; j++)
      gradient[j] += sumOf(&partialSums[j * half], half);
  }

private:
  // Four registers hide the latency of the recurrences, and more would be spilled.
#ifdef __AVX512F__
  static constexpr long width = 32;
#else
  static constexpr long width = 16;
#endif
  static constexpr long half = width / 2;
  using Block [[gnu::aligned(8), gnu::may_alias]] = double __attribute__((ext_vector_type(width)));
  using Half [[gnu::aligned(8), gnu::may_alias]] = double __attribute__((ext_vector_type(half)));

  void addBlock(const double *coefficients, const double *times, const double *y, double limit) {
    const Block t = *reinterpret_cast<const Block *>(times);
    Block residual = *reinterpret_cast<const Block *>(y), power = 1;
    for (long j = 0; j < m; j++, power *= t)
      residual -= coefficients[j] * power;
    Block slope =
        __builtin_elementwise_min(__builtin_elementwise_max(residual, Block(-limit)), Block(limit));
    power = 1;
    for (double *at = partialSums.data(), *end = at + m * half; at != end; at += half) {
      Half &sum = *reinterpret_cast<Half *>(at);
      sum = sum - slope.lo * power.lo - slope.hi * power.hi;
      power *= t;
    }
  }

  long m;
  std::vector<double> partialSums;
};

// The same by Horner's rule, with the residual as the first of the powers.
class SimplifiedGradient {
public:
  SimplifiedGradient(long m, long n) : m(m), n(n), partialSums(m * lanes) {}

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

struct Samples {
  int m = bench::opaque(24), n = 8000 * bench::scale();
  std::vector<double> coefficients = bench::uniform(m, -1, 1, 1);
  std::vector<double> t = bench::uniform(n, -1, 1, 2), y = bench::uniform(n, -1, 1, 3);
  std::vector<double> gradient = std::vector<double>(m);
  ReferenceGradient referenceGradient{m};
};

struct LeastSquares : Samples {
  SimplifiedGradient simplifiedGradient{m, n};

  double primal() { return squaredError(coefficients.data(), t.data(), y.data(), m, n); }

  void reference() {
    referenceGradient.add(coefficients.data(), t.data(), y.data(), n, gradient.data());
  }

  void simplified() {
    simplifiedGradient.add(coefficients.data(), t.data(), y.data(), gradient.data());
  }

  void automatic() {
    __enzyme_autodiff((void *)squaredError, enzyme_dup, coefficients.data(), gradient.data(),
                      enzyme_const, t.data(), enzyme_const, y.data(), enzyme_const, m, enzyme_const,
                      n);
  }
};

BENCH_WORKLOAD(LeastSquares);

// A Huber loss.
constexpr double huberWidth = 0.5;

double huberLoss(const double *coefficients, const double *t, const double *y, int m, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++) {
    double value = 0, power = 1;
    for (int j = 0; j < m; j++, power *= t[i])
      value += coefficients[j] * power;
    double residual = y[i] - value;
    if (std::abs(residual) <= huberWidth)
      sum += residual * residual / 2;
    else
      sum += huberWidth * (std::abs(residual) - huberWidth / 2);
  }
  return sum;
}

struct WithHuberLoss : Samples {
  double primal() { return huberLoss(coefficients.data(), t.data(), y.data(), m, n); }

  void reference() {
    referenceGradient.add(coefficients.data(), t.data(), y.data(), n, gradient.data(), huberWidth);
  }

  void automatic() {
    __enzyme_autodiff((void *)huberLoss, enzyme_dup, coefficients.data(), gradient.data(),
                      enzyme_const, t.data(), enzyme_const, y.data(), enzyme_const, m, enzyme_const,
                      n);
  }
};

BENCH_STYLE("huber", WithHuberLoss);

// A class with a vector, and records of which a fifth are skipped.
struct Polynomial {
  std::vector<double> coefficients;

  double operator()(double t) const {
    double value = 0, power = 1;
    for (double coefficient : coefficients) {
      value += coefficient * power;
      power *= t;
    }
    return value;
  }
};

struct Record {
  double t, y;
  bool isMissing;
};

double errorOfRecords(const Polynomial &polynomial, const std::vector<Record> &records) {
  double sum = 0;
  for (const Record &record : records) {
    if (record.isMissing)
      continue;
    double residual = record.y - polynomial(record.t);
    sum += 0.5 * residual * residual;
  }
  return sum;
}

struct WithMissing : Samples {
  Polynomial polynomial{coefficients}, dPolynomial{gradient};
  std::vector<Record> records;

  WithMissing() {
    std::vector<int> draws = bench::uniform<int>(n, 0, 5, 4);
    for (int i = 0; i < n; i++)
      records.push_back({t[i], y[i], draws[i] == 0});
  }

  std::vector<double> gathered() const { return dPolynomial.coefficients; }

  double primal() { return errorOfRecords(polynomial, records); }

  // Packs the records that count into `t` and `y`.
  void reference() {
    long count = 0;
    for (const Record &record : records) {
      t[count] = record.t, y[count] = record.y;
      count += !record.isMissing;
    }
    referenceGradient.add(coefficients.data(), t.data(), y.data(), count, gradient.data());
  }

  void automatic() {
    __enzyme_autodiff((void *)errorOfRecords, enzyme_dup, &polynomial, &dPolynomial, enzyme_const,
                      &records);
  }
};

BENCH_STYLE("missing", WithMissing);

// A row of coefficients for each group, which a sample picks by its label.
double errorOfGroups(const double *table, const int *labels, const double *t, const double *y,
                     int m, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++) {
    const double *row = table + labels[i] * m;
    double residual = y[i], power = 1;
    for (int j = 0; j < m; j++) {
      residual -= row[j] * power;
      power *= t[i];
    }
    sum += residual * residual;
  }
  return sum / 2;
}

struct WithLabels : Samples {
  int groups = bench::opaque(10);
  std::vector<int> labels = bench::uniform<int>(n, 0, groups, 4), counts;
  std::vector<double> table = bench::uniform(groups * m, -1, 1, 1);
  std::vector<double> gradient = std::vector<double>(table.size());
  std::vector<double> sortedT = std::vector<double>(groups * n), sortedY = sortedT;

  double primal() { return errorOfGroups(table.data(), labels.data(), t.data(), y.data(), m, n); }

  // Sorts the samples by their labels first.
  void reference() {
    counts.assign(groups, 0);
    for (long i = 0, end = n; i < end; i++) {
      long at = labels[i] * end + counts[labels[i]]++;
      sortedT[at] = t[i], sortedY[at] = y[i];
    }
    for (long g = 0; g < groups; g++)
      referenceGradient.add(&table[g * m], &sortedT[g * n], &sortedY[g * n], counts[g],
                            &gradient[g * m]);
  }

  void automatic() {
    __enzyme_autodiff((void *)errorOfGroups, enzyme_dup, table.data(), gradient.data(),
                      enzyme_const, labels.data(), enzyme_const, t.data(), enzyme_const, y.data(),
                      enzyme_const, m, enzyme_const, n);
  }
};

BENCH_STYLE("labels", WithLabels);

} // namespace BENCH_NAMESPACE
