// The gradient of the N-body energy by the positions.
#include "n-body.h"

#include <algorithm>

namespace BENCH_NAMESPACE {

struct NBody : Bodies {
  std::vector<double> gradient = std::vector<double>(positions.size());

  void reference() {
    forEachReferenceSlope([&](long at, double slope) { gradient[at] += slope; });
  }

  void automatic() {
    __enzyme_autodiff((void *)energy, enzyme_dup, positions.data(), gradient.data(), enzyme_const,
                      masses.data(), enzyme_const, n);
  }
};

BENCH_WORKLOAD(NBody);

// A struct of arrays.
struct Particles {
  int count;
  double *x, *y, *z;
};

double energyOfArrays(const Particles *p, const double *masses) {
  double sum = 0;
  for (int i = 0; i < p->count; i++)
    for (int j = 0; j < i; j++) {
      double dx = p->x[i] - p->x[j], dy = p->y[i] - p->y[j], dz = p->z[i] - p->z[j];
      sum -= masses[i] * masses[j] / std::sqrt(dx * dx + dy * dy + dz * dz + softening);
    }
  return sum;
}

struct WithArrays : NBody {
  Particles particles = {n, byAxis.data(), &byAxis[n], &byAxis[2 * n]};
  Particles dParticles = {n, gradient.data(), &gradient[n], &gradient[2 * n]};

  WithArrays() { transpose(positions.data(), byAxis.data(), n, 3); }

  double primal() { return energyOfArrays(&particles, masses.data()); }

  void reference() {
    for (long i = 0; i < n; i++)
      addPairs<false>(i, n, particles.x, masses.data(), dParticles.x, dParticles.y, dParticles.z);
  }

  void automatic() {
    __enzyme_autodiff((void *)energyOfArrays, enzyme_dup, &particles, &dParticles, enzyme_const,
                      masses.data());
  }
};

BENCH_STYLE("arrays", WithArrays);

// A vector of structs with operators, and a cutoff that skips about half of the pairs.
struct Vector {
  double x, y, z;

  Vector operator-(const Vector &other) const { return {x - other.x, y - other.y, z - other.z}; }
  double squaredLength() const { return x * x + y * y + z * z; }
};

double energyWithCutoff(const std::vector<Vector> &positions, const std::vector<double> &masses) {
  double sum = 0;
  for (size_t i = 0; i < positions.size(); i++)
    for (size_t j = i + 1; j < positions.size(); j++) {
      double square = (positions[i] - positions[j]).squaredLength() + softening;
      if (square > cutoff * cutoff)
        continue;
      sum -= masses[i] * masses[j] / std::sqrt(square);
    }
  return sum;
}

struct WithCutoff : NBody {
  std::vector<Vector> places, dPlaces = std::vector<Vector>(n);

  WithCutoff() {
    for (int i = 0; i < n; i++)
      places.push_back({positions[3 * i], positions[3 * i + 1], positions[3 * i + 2]});
  }

  std::vector<double> gathered() const {
    std::vector<double> flat;
    for (const Vector &slope : dPlaces)
      flat.insert(flat.end(), {slope.x, slope.y, slope.z});
    return flat;
  }

  double primal() { return energyWithCutoff(places, masses); }

  void reference() {
    forEachReferenceSlope<true>([&](long at, double slope) { gradient[at] += slope; });
  }

  void automatic() {
    __enzyme_autodiff((void *)energyWithCutoff, enzyme_dup, &places, &dPlaces, enzyme_const,
                      &masses);
  }
};

BENCH_STYLE("cutoff", WithCutoff);

// Only the pairs in a list of edges.
struct Edge {
  int from, to;
};

double energyOfEdges(const double *positions, const double *masses, const Edge *edges, int count) {
  double sum = 0;
  for (int e = 0; e < count; e++) {
    int i = edges[e].from, j = edges[e].to;
    double square = softening;
    for (int axis = 0; axis < 3; axis++) {
      double gap = positions[3 * i + axis] - positions[3 * j + axis];
      square += gap * gap;
    }
    sum -= masses[i] * masses[j] / std::sqrt(square);
  }
  return sum;
}

// Gathers a block of edges, takes its roots and quotients in vectors, and scatters.
void addEdgeGradient(const double *x, double *__restrict dx, const double *masses,
                     const Edge *edges, long count) {
  constexpr long blockSize = 64;
  double gaps[blockSize][3], squares[blockSize], pulls[blockSize];
  for (; count > 0; count -= blockSize, edges += blockSize) {
    long size = std::min(count, blockSize);
#pragma clang loop vectorize(disable)
    for (long e = 0; e < size; e++) {
      double *gap = gaps[e];
      for (int axis = 0; axis < 3; axis++)
        gap[axis] = x[3L * edges[e].from + axis] - x[3L * edges[e].to + axis];
      squares[e] = softening + gap[0] * gap[0] + gap[1] * gap[1] + gap[2] * gap[2];
      pulls[e] = masses[edges[e].from] * masses[edges[e].to];
    }
    for (long e = 0; e < size; e++)
      pulls[e] /= squares[e] * std::sqrt(squares[e]);
    for (long e = 0; e < size; e++) {
      for (int axis = 0; axis < 3; axis++)
        dx[3L * edges[e].from + axis] += pulls[e] * gaps[e][axis];
      for (int axis = 0; axis < 3; axis++)
        dx[3L * edges[e].to + axis] -= pulls[e] * gaps[e][axis];
    }
  }
}

struct WithEdges : NBody {
  int count = 20000 * bench::scale();
  std::vector<Edge> edges;

  WithEdges() {
    std::vector<int> from = bench::uniform<int>(count, 0, n, 3),
                     by = bench::uniform<int>(count, 1, n, 4);
    for (int e = 0; e < count; e++)
      edges.push_back({from[e], (from[e] + by[e]) % n});
  }

  double primal() { return energyOfEdges(positions.data(), masses.data(), edges.data(), count); }

  void reference() {
    addEdgeGradient(positions.data(), gradient.data(), masses.data(), edges.data(), count);
  }

  void automatic() {
    __enzyme_autodiff((void *)energyOfEdges, enzyme_dup, positions.data(), gradient.data(),
                      enzyme_const, masses.data(), enzyme_const, edges.data(), enzyme_const, count);
  }
};

BENCH_STYLE("edges", WithEdges);

} // namespace BENCH_NAMESPACE
