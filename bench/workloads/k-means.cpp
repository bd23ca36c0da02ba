// The gradient of the k-means cost by the centroids.
#include "k-means.h"

namespace BENCH_NAMESPACE {

struct KMeans : Clustering {
  std::vector<double> gradient = std::vector<double>(centroids.size());

  void reference() {
    nearest.forEach(centroids.data(), points.data(), [&](const double *point, long c) {
      addDistanceGradient(&gradient[c * d], &centroids[c * d], point, d);
    });
  }

  void automatic() { addCostGradient(centroids.data(), gradient.data(), points.data(), d, k, n); }
};

BENCH_WORKLOAD(KMeans);

// Vectors of vectors, and a search under `if`.
using Point = std::vector<double>;

double squaredDistance(const Point &a, const Point &b) {
  double sum = 0;
  for (size_t j = 0; j < a.size(); j++)
    sum += (a[j] - b[j]) * (a[j] - b[j]);
  return sum;
}

double costOfVectors(const std::vector<Point> &centroids, const std::vector<Point> &points) {
  double sum = 0;
  for (const Point &point : points) {
    double least = squaredDistance(point, centroids[0]);
    for (size_t c = 1; c < centroids.size(); c++) {
      double distance = squaredDistance(point, centroids[c]);
      if (distance < least)
        least = distance;
    }
    sum += least;
  }
  return sum;
}

struct WithVectors : KMeans {
  std::vector<Point> pointRows = bench::rowsOf(points.data(), n, d);
  std::vector<Point> rows = bench::rowsOf(centroids.data(), k, d);
  std::vector<Point> dRows = bench::rowsOf(gradient.data(), k, d);

  std::vector<double> gathered() const { return bench::flattened(dRows); }

  double primal() { return costOfVectors(rows, pointRows); }

  void automatic() {
    __enzyme_autodiff((void *)costOfVectors, enzyme_dup, &rows, &dRows, enzyme_const, &pointRows);
  }
};

BENCH_STYLE("vectors", WithVectors);

// One pass labels the points, and another sums their distances into a bin for each label.
double distanceBetween(const double *a, const double *b, int d) {
  double sum = 0;
  for (int j = 0; j < d; j++)
    sum += (a[j] - b[j]) * (a[j] - b[j]);
  return sum;
}

double costByLabels(const double *centroids, const double *points, int d, int k, int n) {
  std::vector<int> labels(n);
  std::vector<double> distances(k), spreads(k);
  for (int i = 0; i < n; i++) {
    for (int c = 0; c < k; c++)
      distances[c] = distanceBetween(points + i * d, centroids + c * d, d);
    labels[i] = std::min_element(distances.begin(), distances.end()) - distances.begin();
  }
  for (int i = 0; i < n; i++)
    spreads[labels[i]] += distanceBetween(points + i * d, centroids + labels[i] * d, d);
  double sum = 0;
  for (double spread : spreads)
    sum += spread;
  return sum;
}

struct WithLabels : KMeans {
  double primal() { return costByLabels(centroids.data(), points.data(), d, k, n); }

  void automatic() {
    __enzyme_autodiff((void *)costByLabels, enzyme_dup, centroids.data(), gradient.data(),
                      enzyme_const, points.data(), enzyme_const, d, enzyme_const, k, enzyme_const,
                      n);
  }
};

BENCH_STYLE("labels", WithLabels);

} // namespace BENCH_NAMESPACE
