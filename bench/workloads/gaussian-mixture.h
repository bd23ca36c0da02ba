// Explicit gradients of a Gaussian mixture's log-likelihood. See gaussian-mixture.cpp.
#ifndef KINASE_BENCH_GAUSSIAN_MIXTURE_H
#define KINASE_BENCH_GAUSSIAN_MIXTURE_H

#include "kernels.h"

#include <algorithm>
#include <cmath>

namespace BENCH_NAMESPACE {

// Works on blocks of points, one point to a vector lane. It finds each component's share of each
// point, and then the gradient of one component after another.
class ExplicitGradient {
public:
  enum Method { ByChainRule, ByMoments };

  ExplicitGradient(int d, int k, int n)
      : d(d), k(k), n(n), blocks((n + width - 1) / width), columns(blocks * d), shares(blocks * k),
        centred(d), dWhitened(d), byEntry(d * (d + 1) / 2), byAxis(d), factors(k * d * d),
        moments(d * d), firstMoments(d), row(d), weights(k) {}

  // `point(i)` is the address of a point.
  template <Method How, class Point>
  void add(const double *parameters, Point point, double *gradient) {
    const double *means = parameters + k, *packed = means + k * d;
    int factorSize = d * (d + 1) / 2;
    for (int i = 0; i < n; i++) {
      const double *x = point(i);
      for (int j = 0; j < d; j++)
        columns[i / width * d + j][i % width] = x[j];
    }
    for (int c = 0; c < k; c++)
      findTerms(c, parameters[c] + unpackFactor(c, packed + c * factorSize), means + c * d);
    normaliseShares();
    addScaled(gradient, -n * softmaxWeights(parameters, weights.data(), k), weights.data(), k);
    for (int c = 0; c < k; c++) {
      double *dMean = gradient + k + c * d, *dPacked = gradient + k + k * d + c * factorSize;
      if constexpr (How == ByMoments) {
        double mass = findMoments(c, means + c * d);
        gradient[c] += mass;
        addComponent(c, mass, dMean, dPacked);
      } else {
        gradient[c] += pullBack(c, means + c * d, dMean, dPacked);
      }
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
        share[c] -= largest;
      exponentiate(reinterpret_cast<double *>(share), k * width);
      for (int c = 0; c < k; c++)
        sum += share[c];
      Block scale = 1 / sum;
      for (int lane = n - block * width; lane < width; lane++)
        scale[lane] = 0;
      for (int c = 0; c < k; c++)
        share[c] *= scale;
    }
  }

  // Computes y = Q (x - mean) again, which is faster than to keep it, and goes back through it.
  void pullBackBlock(const double *q, const Block &share) {
    const Block *x = centred.data();
    Block *dy = dWhitened.data();
    Partial *dq = byEntry.data();
    for (int r = 0; r < d; r++) {
      Block y = 0;
      for (int j = 0; j <= r; j++)
        y += q[r * d + j] * x[j];
      const Block slope = dy[r] = -share * y;
      for (int j = 0; j <= r; j++)
        addProducts(*dq++, slope, x[j]);
    }
    for (int j = 0; j < d; j++) {
      Block dx = 0;
      for (int r = j; r < d; r++)
        dx += q[r * d + j] * dy[r];
      addLanes(byAxis[j], dx);
    }
  }

  // Returns the sum of the component's shares.
  double pullBack(int c, const double *mean, double *dMean, double *dPacked) {
    const double *q = &factors[c * d * d];
    Partial partialMass = 0;
    std::fill(byAxis.begin(), byAxis.end(), partialMass);
    std::fill(byEntry.begin(), byEntry.end(), partialMass);
    for (int block = 0; block < blocks; block++) {
      centre(block, mean);
      addLanes(partialMass, shares[block * k + c]);
      pullBackBlock(q, shares[block * k + c]);
    }
    double mass = total(partialMass), *dLower = dPacked + d;
    for (int r = 0, at = 0; r < d; r++) {
      dMean[r] -= total(byAxis[r]);
      for (int j = 0; j < r; j++)
        *dLower++ += total(byEntry[at++]);
      dPacked[r] += mass + q[r * d + r] * total(byEntry[at++]);
    }
    return mass;
  }

  // Returns the sum of the component's shares.
  double findMoments(int c, const double *mean) {
    Partial mass = 0;
    std::fill(byAxis.begin(), byAxis.end(), mass);
    std::fill(byEntry.begin(), byEntry.end(), mass);
    for (int block = 0; block < blocks; block++) {
      centre(block, mean);
      const Block share = shares[block * k + c], *x = centred.data();
      addLanes(mass, share);
      Partial *moment = byEntry.data();
      for (int r = 0; r < d; r++) {
        Block weighted = share * x[r];
        addLanes(byAxis[r], weighted);
        for (int j = 0; j <= r; j++)
          addProducts(*moment++, weighted, x[j]);
      }
    }
    for (int r = 0, at = 0; r < d; r++) {
      firstMoments[r] = total(byAxis[r]);
      for (int j = 0; j <= r; j++)
        moments[r * d + j] = moments[j * d + r] = total(byEntry[at++]);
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
  std::vector<Block> columns, shares, centred, dWhitened;
  // Sums over the points: one for each entry of a triangle, and one for each axis.
  std::vector<Partial> byEntry, byAxis;
  std::vector<double> factors, moments, firstMoments, row, weights;
};

} // namespace BENCH_NAMESPACE

#endif
