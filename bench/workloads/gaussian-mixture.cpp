// The log-likelihood of n points in d dimensions under a mixture of k Gaussians.
//
// The parameters are k log-weights, k means, and k lower-triangular factors Q of the precision
// matrices. A factor holds the logarithms of its diagonal, and then the rest row by row.
#include "gaussian-mixture.h"

#include <algorithm>
#include <cmath>
#include <numeric>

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

struct Sample {
  int d = bench::opaque(20), k = bench::opaque(25), n = 1000 * bench::scale();
  std::vector<double> parameters = bench::uniform(k * (1 + d + d * (d + 1) / 2), -0.5, 0.5, 1);
  std::vector<double> points = bench::uniform(n * d, -1, 1, 2);
  std::vector<double> gradient = std::vector<double>(parameters.size());
  ExplicitGradient explicitGradient{d, k, n};

  template <ExplicitGradient::Method How> void addGradient() {
    explicitGradient.add<How>(
        parameters.data(), [&](int i) { return &points[i * d]; }, gradient.data());
  }

  void reference() { addGradient<ExplicitGradient::ByChainRule>(); }
};

struct GaussianMixture : Sample {
  double primal() { return logLikelihood(parameters.data(), points.data(), d, k, n); }

  void simplified() { addGradient<ExplicitGradient::ByMoments>(); }

  void automatic() {
    __enzyme_autodiff((void *)logLikelihood, enzyme_dup, parameters.data(), gradient.data(),
                      enzyme_const, points.data(), enzyme_const, d, enzyme_const, k, enzyme_const,
                      n);
  }
};

BENCH_WORKLOAD(GaussianMixture);

// A class with vectors for each component.
using Vector = std::vector<double>;

class Gaussian {
public:
  Gaussian(const double *centre, const double *packed, int d)
      : mean(centre, centre + d), factor(d) {
    const double *lower = packed + d;
    for (int row = 0; row < d; lower += row++) {
      factor[row].assign(lower, lower + row);
      factor[row].push_back(std::exp(packed[row]));
      logScale += packed[row] - 0.5 * std::log(2 * M_PI);
    }
  }

  double logDensity(const Vector &point) const {
    Vector centred(point.size());
    for (size_t j = 0; j < point.size(); j++)
      centred[j] = point[j] - mean[j];
    double distance = 0;
    for (const Vector &row : factor) {
      double y = std::inner_product(row.begin(), row.end(), centred.begin(), 0.0);
      distance += y * y;
    }
    return logScale - 0.5 * distance;
  }

private:
  Vector mean;
  std::vector<Vector> factor;
  double logScale = 0;
};

double logLikelihoodOfClasses(const Vector &parameters, const std::vector<Vector> &points, int k) {
  int d = points[0].size();
  std::vector<Gaussian> components;
  for (int c = 0; c < k; c++)
    components.emplace_back(&parameters[k + c * d], &parameters[k + k * d + c * d * (d + 1) / 2],
                            d);
  double sum = 0, normaliser = logSumExp(parameters.data(), k);
  Vector terms(k);
  for (const Vector &point : points) {
    for (int c = 0; c < k; c++)
      terms[c] = parameters[c] - normaliser + components[c].logDensity(point);
    sum += logSumExp(terms.data(), k);
  }
  return sum;
}

struct WithClasses : Sample {
  std::vector<Vector> rows = bench::rowsOf(points.data(), n, d);

  double primal() { return logLikelihoodOfClasses(parameters, rows, k); }

  void automatic() {
    __enzyme_autodiff((void *)logLikelihoodOfClasses, enzyme_dup, &parameters, &gradient,
                      enzyme_const, &rows, enzyme_const, k);
  }
};

BENCH_STYLE("classes", WithClasses);

// A model struct, and a running product of densities that goes through log before it underflows.
struct Mixture {
  int d, k;
  double *logWeights, *means, *factors;
  double *heights, *diagonals;
};

void prepare(Mixture *m) {
  double total = 0;
  for (int c = 0; c < m->k; c++)
    total += std::exp(m->logWeights[c]);
  for (int c = 0; c < m->k; c++) {
    m->heights[c] = std::exp(m->logWeights[c]) / total;
    for (int j = 0; j < m->d; j++) {
      m->diagonals[c * m->d + j] = std::exp(m->factors[c * m->d * (m->d + 1) / 2 + j]);
      m->heights[c] *= m->diagonals[c * m->d + j] / std::sqrt(2 * M_PI);
    }
  }
}

double density(const Mixture *m, const double *x) {
  int d = m->d;
  double sum = 0;
  for (int c = 0; c < m->k; c++) {
    const double *mean = m->means + c * d, *lower = m->factors + c * d * (d + 1) / 2 + d;
    double distance = 0;
    for (int row = 0; row < d; row++) {
      double y = m->diagonals[c * d + row] * (x[row] - mean[row]);
      for (int j = 0; j < row; j++)
        y += lower[row * (row - 1) / 2 + j] * (x[j] - mean[j]);
      distance += y * y;
    }
    sum += m->heights[c] * std::exp(-0.5 * distance);
  }
  return sum;
}

double logOfProduct(Mixture *m, const double *points, int n) {
  prepare(m);
  double sum = 0, product = 1;
  for (int i = 0; i < n; i++) {
    product *= density(m, points + i * m->d);
    if (product < 1e-100) {
      sum += std::log(product);
      product = 1;
    }
  }
  return sum + std::log(product);
}

struct WithProduct : Sample {
  Vector work = Vector(k + k * d), dWork = work;
  Mixture mixture = mixtureIn(parameters, work), dMixture = mixtureIn(gradient, dWork);

  Mixture mixtureIn(Vector &flat, Vector &buffer) const {
    return {d, k, flat.data(), &flat[k], &flat[k + k * d], buffer.data(), &buffer[k]};
  }

  double primal() { return logOfProduct(&mixture, points.data(), n); }

  void automatic() {
    __enzyme_autodiff((void *)logOfProduct, enzyme_dup, &mixture, &dMixture, enzyme_const,
                      points.data(), enzyme_const, n);
  }
};

BENCH_STYLE("product", WithProduct);

// A batch of points that are picked by index, one component at a time, into a table of terms.
double batchLikelihood(const double *parameters, const double *points, const int *picks, int d,
                       int k, int n) {
  Vector terms(n * k), q(d * d), centred(d);
  for (int c = 0; c < k; c++) {
    int mean = k + c * d, diagonal = k + k * d + c * d * (d + 1) / 2, lower = diagonal + d;
    double offset = parameters[c];
    for (int row = 0; row < d; row++) {
      for (int j = 0; j < row; j++)
        q[row * d + j] = parameters[lower++];
      q[row * d + row] = std::exp(parameters[diagonal + row]);
      offset += parameters[diagonal + row];
    }
    for (int i = 0; i < n; i++) {
      for (int j = 0; j < d; j++)
        centred[j] = points[picks[i] * d + j] - parameters[mean + j];
      terms[i * k + c] = offset;
      for (int row = 0; row < d; row++) {
        double y = 0;
        for (int j = 0; j <= row; j++)
          y += q[row * d + j] * centred[j];
        terms[i * k + c] -= 0.5 * y * y;
      }
    }
  }
  double sum = 0;
  for (int i = 0; i < n; i++)
    sum += logSumExp(&terms[i * k], k);
  return sum - n * logSumExp(parameters, k);
}

struct WithPicks : Sample {
  std::vector<int> picks = bench::uniform<int>(n, 0, n, 3);

  double primal() {
    return batchLikelihood(parameters.data(), points.data(), picks.data(), d, k, n);
  }

  void reference() {
    explicitGradient.add<ExplicitGradient::ByChainRule>(
        parameters.data(), [&](int i) { return &points[picks[i] * d]; }, gradient.data());
  }

  void automatic() {
    __enzyme_autodiff((void *)batchLikelihood, enzyme_dup, parameters.data(), gradient.data(),
                      enzyme_const, points.data(), enzyme_const, picks.data(), enzyme_const, d,
                      enzyme_const, k, enzyme_const, n);
  }
};

BENCH_STYLE("picks", WithPicks);

} // namespace BENCH_NAMESPACE
