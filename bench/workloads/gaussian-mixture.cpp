// The log-likelihood of n points in d dimensions under a mixture of k Gaussians.
//
// The parameters are k log-weights, k means, and k lower-triangular factors Q of the precision
// matrices. A factor holds the logarithms of its diagonal, and then the rest row by row.
#include "harness/workload.h"

#include <algorithm>
#include <cmath>

namespace BENCH_NAMESPACE {

double logSumExp(const double *values, int count) {
  double largest = values[0];
  for (int i = 1; i < count; i++)
    largest = std::max(largest, values[i]);
  double sum = 0;
  for (int i = 0; i < count; i++)
    sum += std::exp(values[i] - largest);
  return largest + std::log(sum);
}

double logLikelihood(const double *parameters, const double *points, int d, int k, int n) {
  int factorSize = d * (d + 1) / 2;
  const double *logWeights = parameters, *means = logWeights + k, *factors = means + k * d;
  std::vector<double> diagonals(k * d), logDeterminants(k), centred(d), terms(k);
  for (int c = 0; c < k; c++)
    for (int j = 0; j < d; j++) {
      logDeterminants[c] += factors[c * factorSize + j];
      diagonals[c * d + j] = std::exp(factors[c * factorSize + j]);
    }

  double sum = 0;
  for (int i = 0; i < n; i++) {
    for (int c = 0; c < k; c++) {
      for (int j = 0; j < d; j++)
        centred[j] = points[i * d + j] - means[c * d + j];
      const double *lower = factors + c * factorSize + d;
      double distance = 0;
      for (int row = 0; row < d; row++) {
        double y = diagonals[c * d + row] * centred[row];
        for (int j = 0; j < row; j++)
          y += *lower++ * centred[j];
        distance += y * y;
      }
      terms[c] = logWeights[c] + logDeterminants[c] - 0.5 * distance;
    }
    sum += logSumExp(terms.data(), k);
  }
  return sum - n * logSumExp(logWeights, k) - 0.5 * n * d * std::log(2 * M_PI);
}

// Works on blocks of points, one point to a vector lane. It finds each component's share of each
// point, and then the component's weighted moments, from which its gradient follows.
class ReferenceGradient {
public:
  ReferenceGradient(int d, int k, int n)
      : d(d), k(k), n(n), blocks((n + width - 1) / width), columns(blocks * d), shares(blocks * k),
        centred(d), partialMoments(d * (d + 1) / 2), partialMeans(d), factors(k * d * d),
        moments(d * d), firstMoments(d), row(d) {}

  void add(const double *parameters, const double *points, double *gradient) {
    const double *means = parameters + k, *packed = means + k * d;
    int factorSize = d * (d + 1) / 2;
    for (int i = 0; i < n; i++)
      for (int j = 0; j < d; j++)
        columns[i / width * d + j][i % width] = points[i * d + j];
    for (int c = 0; c < k; c++)
      findTerms(c, parameters[c] + unpackFactor(c, packed + c * factorSize), means + c * d);
    normaliseShares();
    double normaliser = logSumExp(parameters, k);
    for (int c = 0; c < k; c++) {
      double mass = findMoments(c, means + c * d);
      gradient[c] += mass - n * std::exp(parameters[c] - normaliser);
      addComponent(c, mass, gradient + k + c * d, gradient + k + k * d + c * factorSize);
    }
  }

private:
  static constexpr int width = 32;
  using Block = double __attribute__((ext_vector_type(width)));
  using Partial = double __attribute__((ext_vector_type(width / 4)));

  static void addProducts(Partial &sum, const Block &a, const Block &b) {
    sum += a.lo.lo * b.lo.lo + a.lo.hi * b.lo.hi + a.hi.lo * b.hi.lo + a.hi.hi * b.hi.hi;
  }

  static void addLanes(Partial &sum, const Block &a) {
    sum += (a.lo.lo + a.lo.hi) + (a.hi.lo + a.hi.hi);
  }

  static double total(const Partial &sum) {
    auto quarter = (sum.lo.lo + sum.lo.hi) + (sum.hi.lo + sum.hi.hi);
    return quarter.x + quarter.y;
  }

  // Returns the logarithm of the factor's determinant.
  double unpackFactor(int c, const double *packed) {
    const double *lower = packed + d;
    double logDeterminant = 0;
    for (int r = 0; r < d; lower += r++) {
      std::copy_n(lower, r, &factors[(c * d + r) * d]);
      factors[(c * d + r) * d + r] = std::exp(packed[r]);
      logDeterminant += packed[r];
    }
    return logDeterminant;
  }

  void centre(int block, const double *mean) {
    for (int j = 0; j < d; j++)
      centred[j] = columns[block * d + j] - mean[j];
  }

  void findTerms(int c, double offset, const double *mean) {
    for (int block = 0; block < blocks; block++) {
      centre(block, mean);
      Block distance = 0;
      for (int r = 0; r < d; r++) {
        const double *q = &factors[(c * d + r) * d];
        Block y = 0;
        for (int j = 0; j <= r; j++)
          y += q[j] * centred[j];
        distance += y * y;
      }
      shares[block * k + c] = offset - 0.5 * distance;
    }
  }

  void normaliseShares() {
    for (int block = 0; block < blocks; block++) {
      Block *share = &shares[block * k], largest = share[0], sum = 0;
      for (int c = 1; c < k; c++)
        largest = __builtin_elementwise_max(largest, share[c]);
      for (int c = 0; c < k; c++)
        sum += share[c] = __builtin_elementwise_exp(share[c] - largest);
      Block scale = 1 / sum;
      for (int lane = n - block * width; lane < width; lane++)
        scale[lane] = 0;
      for (int c = 0; c < k; c++)
        share[c] *= scale;
    }
  }

  // Returns the sum of the component's shares.
  double findMoments(int c, const double *mean) {
    Partial mass = 0;
    std::fill(partialMeans.begin(), partialMeans.end(), mass);
    std::fill(partialMoments.begin(), partialMoments.end(), mass);
    for (int block = 0; block < blocks; block++) {
      centre(block, mean);
      const Block share = shares[block * k + c], *x = centred.data();
      addLanes(mass, share);
      Partial *moment = partialMoments.data();
      for (int r = 0; r < d; r++) {
        Block weighted = share * x[r];
        addLanes(partialMeans[r], weighted);
        for (int j = 0; j <= r; j++)
          addProducts(*moment++, weighted, x[j]);
      }
    }
    for (int r = 0, at = 0; r < d; r++) {
      firstMoments[r] = total(partialMeans[r]);
      for (int j = 0; j <= r; j++)
        moments[r * d + j] = moments[j * d + r] = total(partialMoments[at++]);
    }
    return total(mass);
  }

  // With first moments m and second moments S, the mean's gradient is Q'Qm and Q's is -QS.
  void addComponent(int c, double mass, double *dMean, double *dPacked) {
    double *dLower = dPacked + d;
    for (int r = 0; r < d; r++) {
      const double *q = &factors[(c * d + r) * d];
      double y = 0;
      std::fill(row.begin(), row.end(), 0);
      for (int j = 0; j <= r; j++) {
        y += q[j] * firstMoments[j];
        for (int l = 0; l <= r; l++)
          row[l] += q[j] * moments[j * d + l];
      }
      for (int j = 0; j <= r; j++)
        dMean[j] += q[j] * y;
      for (int j = 0; j < r; j++)
        *dLower++ -= row[j];
      dPacked[r] += mass - q[r] * row[r];
    }
  }

  int d, k, n, blocks;
  std::vector<Block> columns, shares, centred;
  std::vector<Partial> partialMoments, partialMeans;
  std::vector<double> factors, moments, firstMoments, row;
};

struct GaussianMixture {
  int d = bench::opaque(20), k = bench::opaque(25), n = 1000 * bench::scale();
  std::vector<double> parameters = bench::uniform(k * (1 + d + d * (d + 1) / 2), -0.5, 0.5, 1);
  std::vector<double> points = bench::uniform(n * d, -1, 1, 2);
  std::vector<double> gradient = std::vector<double>(parameters.size());
  ReferenceGradient referenceGradient{d, k, n};

  double primal() { return logLikelihood(parameters.data(), points.data(), d, k, n); }

  void reference() { referenceGradient.add(parameters.data(), points.data(), gradient.data()); }

  void automatic() {
    __enzyme_autodiff((void *)logLikelihood, enzyme_dup, parameters.data(), gradient.data(),
                      enzyme_const, points.data(), enzyme_const, d, enzyme_const, k, enzyme_const,
                      n);
  }
};

BENCH_WORKLOAD(GaussianMixture);

} // namespace BENCH_NAMESPACE
