// The gradient of the k-means cost by the centroids.
#include "k-means.h"

namespace BENCH_NAMESPACE {

struct KMeans : Clustering {
  std::vector<double> gradient = std::vector<double>(centroids.size());

  void reference() { referenceGradient.add(centroids.data(), points.data(), gradient.data()); }

  void automatic() { addCostGradient(centroids.data(), gradient.data(), points.data(), d, k, n); }
};

BENCH_WORKLOAD(KMeans);

} // namespace BENCH_NAMESPACE
