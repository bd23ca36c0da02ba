// The gradient of the k-means cost and a Hessian-vector product, by forward over reverse mode.
#include "k-means.h"

namespace BENCH_NAMESPACE {

struct KMeansHessian : Clustering {
  std::vector<double> direction = bench::uniform(centroids.size(), -1, 1, 3);
  std::vector<double> gradient = std::vector<double>(2 * centroids.size());
  double *product = gradient.data() + centroids.size();

  void reference() {
    referenceGradient.add(centroids.data(), points.data(), gradient.data());
    referenceGradient.addHessianProduct(direction.data(), product);
  }

  void automatic() {
    __enzyme_fwddiff((void *)addCostGradient, enzyme_dup, centroids.data(), direction.data(),
                     enzyme_dup, gradient.data(), product, enzyme_const, points.data(),
                     enzyme_const, d, enzyme_const, k, enzyme_const, n);
  }
};

BENCH_WORKLOAD(KMeansHessian);

} // namespace BENCH_NAMESPACE
