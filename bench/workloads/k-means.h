// The k-means cost: the sum of the squared distances from n points in d dimensions to the nearest
// of k centroids.
#ifndef KINASE_BENCH_K_MEANS_H
#define KINASE_BENCH_K_MEANS_H

#include "kernels.h"

#include <algorithm>
#include <cmath>

namespace BENCH_NAMESPACE {

inline double cost(const double *centroids, const double *points, int d, int k, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++) {
    double nearest = INFINITY;
    for (int c = 0; c < k; c++) {
      double distance = 0;
      for (int j = 0; j < d; j++) {
        double difference = points[i * d + j] - centroids[c * d + j];
        distance += difference * difference;
      }
      nearest = std::min(nearest, distance);
    }
    sum += nearest;
  }
  return sum;
}

// Finds the nearest centroids of a block of points, one to a vector lane.
class NearestCentroids {
public:
  NearestCentroids(long d, long k, long n) : d(d), k(k), n(n), block(d * lanes) {}

  // Calls `use` with each point and the number of its centroid.
  template <class Use> void forEach(const double *centroids, const double *points, Use use) {
    for (long first = 0; first < n; first += lanes) {
      long count = std::min(lanes, n - first), nearest[lanes];
      for (long i = 0; i < count; i++)
        for (long j = 0; j < d; j++)
          block[j * lanes + i] = points[(first + i) * d + j];
      findNearest(centroids, nearest);
      for (long i = 0; i < count; i++)
        use(points + (first + i) * d, nearest[i]);
    }
  }

private:
  void findNearest(const double *centroids, long *nearest) const {
    using Indices = long __attribute__((ext_vector_type(lanes)));
    Lanes least = INFINITY;
    Indices winner = 0;
    for (long c = 0; c < k; c++) {
      Lanes distance = 0;
      for (long j = 0; j < d; j++) {
        Lanes difference = lanesAt(&block[j * lanes]) - centroids[c * d + j];
        distance += difference * difference;
      }
      winner = distance < least ? Indices(c) : winner;
      least = distance < least ? distance : least;
    }
    for (long i = 0; i < lanes; i++)
      nearest[i] = winner[i];
  }

  long d, k, n;
  std::vector<double> block;
};

inline void addDistanceGradient(double *__restrict dCentroid, const double *centroid,
                                const double *point, long d) {
#pragma clang loop interleave_count(1)
  for (long j = 0; j < d; j++)
    dCentroid[j] -= 2 * (point[j] - centroid[j]);
}

struct Clustering {
  int d = bench::opaque(16), k = bench::opaque(25), n = 1000 * bench::scale();
  std::vector<double> centroids = bench::uniform(k * d, -1, 1, 1);
  std::vector<double> points = bench::uniform(n * d, -1, 1, 2);
  NearestCentroids nearest{d, k, n};

  double primal() { return cost(centroids.data(), points.data(), d, k, n); }
};

inline void addCostGradient(const double *centroids, double *gradient, const double *points, int d,
                            int k, int n) {
  __enzyme_autodiff((void *)cost, enzyme_dup, centroids, gradient, enzyme_const, points,
                    enzyme_const, d, enzyme_const, k, enzyme_const, n);
}

} // namespace BENCH_NAMESPACE

#endif
