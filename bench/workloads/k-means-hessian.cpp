// The gradient of the k-means cost and a Hessian-vector product, by forward over reverse mode.
#include "k-means.h"

namespace BENCH_NAMESPACE {

struct KMeansHessian : Clustering {
  std::vector<double> direction = bench::uniform(centroids.size(), -1, 1, 3);
  std::vector<double> gradient = std::vector<double>(2 * centroids.size());
  double *product = gradient.data() + centroids.size();
  std::vector<int> members = std::vector<int>(k);

  void reference() {
    nearest.forEach(centroids.data(), points.data(), [&](const double *point, long c) {
      addDistanceGradient(&gradient[c * d], &centroids[c * d], point, d);
      addScaled(product + c * d, 2, &direction[c * d], d);
    });
  }

  // The Hessian is diagonal: twice the size of each cluster.
  void simplified() {
    members.assign(k, 0);
    nearest.forEach(centroids.data(), points.data(), [&](const double *point, long c) {
      addScaled(&gradient[c * d], -2, point, d);
      members[c]++;
    });
    for (long c = 0; c < k; c++) {
      addScaled(&gradient[c * d], 2.0 * members[c], &centroids[c * d], d);
      addScaled(product + c * d, 2.0 * members[c], &direction[c * d], d);
    }
  }

  void automatic() {
    __enzyme_fwddiff((void *)addCostGradient, enzyme_dup, centroids.data(), direction.data(),
                     enzyme_dup, gradient.data(), product, enzyme_const, points.data(),
                     enzyme_const, d, enzyme_const, k, enzyme_const, n);
  }
};

BENCH_WORKLOAD(KMeansHessian);

} // namespace BENCH_NAMESPACE
