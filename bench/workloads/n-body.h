// The softened gravitational energy of n bodies, summed over all pairs.
#ifndef KINASE_BENCH_N_BODY_H
#define KINASE_BENCH_N_BODY_H

#include "kernels.h"

#include <cmath>

namespace BENCH_NAMESPACE {

constexpr double softening = 1e-3, cutoff = 1.25;

inline double energy(const double *positions, const double *masses, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++)
    for (int j = i + 1; j < n; j++) {
      double dx = positions[3 * i] - positions[3 * j];
      double dy = positions[3 * i + 1] - positions[3 * j + 1];
      double dz = positions[3 * i + 2] - positions[3 * j + 2];
      sum -= masses[i] * masses[j] / std::sqrt(dx * dx + dy * dy + dz * dz + softening);
    }
  return sum;
}

// Adds the pairs of body i with the later ones. Positions and slopes are stored axis by axis.
template <bool HasCutoff>
void addPairs(long i, long n, const double *__restrict x, const double *__restrict masses,
              double *__restrict slopeX, double *__restrict slopeY, double *__restrict slopeZ) {
#pragma clang fp reassociate(on)
  const double *y = x + n, *z = y + n;
  double sumX = 0, sumY = 0, sumZ = 0;
#pragma clang loop interleave_count(1)
  for (long j = i + 1; j < n; j++) {
    double dx = x[i] - x[j], dy = y[i] - y[j], dz = z[i] - z[j];
    double square = dx * dx + dy * dy + dz * dz + softening;
    double pull = masses[i] * masses[j] / (square * std::sqrt(square));
    if (HasCutoff && square > cutoff * cutoff)
      pull = 0;
    sumX += pull * dx, sumY += pull * dy, sumZ += pull * dz;
    slopeX[j] -= pull * dx, slopeY[j] -= pull * dy, slopeZ[j] -= pull * dz;
  }
  slopeX[i] += sumX, slopeY[i] += sumY, slopeZ[i] += sumZ;
}

struct Bodies {
  int n = int(300 * std::sqrt(bench::scale()));
  std::vector<double> positions = bench::uniform(3 * n, -1, 1, 1);
  std::vector<double> masses = bench::uniform(n, 0.5, 2, 2);
  std::vector<double> byAxis = positions, slopes = positions;

  double primal() { return energy(positions.data(), masses.data(), n); }

  // Calls `use` with each index into `positions` and the energy's slope by that element. The square
  // root and the division bound the speed, so a tangent is no cheaper than this.
  template <bool HasCutoff = false, class Use> void forEachReferenceSlope(Use use) {
    transpose(positions.data(), byAxis.data(), n, 3);
    slopes.assign(slopes.size(), 0);
    for (long i = 0; i < n; i++)
      addPairs<HasCutoff>(i, n, byAxis.data(), masses.data(), slopes.data(), &slopes[n],
                          &slopes[2 * n]);
    for (long i = 0; i < n; i++)
      for (long axis = 0; axis < 3; axis++)
        use(3 * i + axis, slopes[axis * n + i]);
  }
};

} // namespace BENCH_NAMESPACE

#endif
