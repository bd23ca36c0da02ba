// A sum of curves, each smoothed a few times in a work array that is used again for the next.
#ifndef KINASE_BENCH_SCRATCH_H
#define KINASE_BENCH_SCRATCH_H

#include "harness/workload.h"

namespace BENCH_NAMESPACE {

constexpr int passes = 4;

// `work` has room for two curves.
inline double roughness(const double *x, double *work, int curves, int n) {
  double sum = 0;
  for (int curve = 0; curve < curves; curve++) {
    double *u = work, *next = work + n;
    for (int i = 0; i < n; i++)
      u[i] = x[curve * n + i] * x[curve * n + i];
    for (int pass = 1; pass <= passes; pass++) {
      for (int i = 0; i < n - pass; i++)
        next[i] = 0.5 * (u[i] + u[i + 1]);
      std::swap(u, next);
    }
    for (int i = 0; i < n - passes; i++)
      sum += u[i] * u[i];
  }
  return sum;
}

struct Scratch {
  int curves = 40 * bench::scale(), n = bench::opaque(1000);
  std::vector<double> x = bench::uniform(curves * n, -1, 1, 1);
  std::vector<double> gradient = std::vector<double>(x.size());
  std::vector<double> work = std::vector<double>(2 * n);

  double primal() { return roughness(x.data(), work.data(), curves, n); }

  // The smoothing is linear, so its transpose needs nothing from the way forwards.
  void reference() {
    for (int curve = 0; curve < curves; curve++) {
      const double *own = &x[curve * n];
      double *u = work.data(), *next = u + n;
      for (int i = 0; i < n; i++)
        u[i] = own[i] * own[i];
      for (int pass = 1; pass <= passes; pass++, std::swap(u, next))
        for (int i = 0; i < n - pass; i++)
          next[i] = 0.5 * (u[i] + u[i + 1]);
      for (int pass = passes; pass >= 1; pass--, std::swap(u, next)) {
        next[0] = 0.5 * u[0];
        for (int i = 1; i < n - pass; i++)
          next[i] = 0.5 * (u[i - 1] + u[i]);
        next[n - pass] = 0.5 * u[n - pass - 1];
      }
      for (int i = 0; i < n; i++)
        gradient[curve * n + i] += 4 * own[i] * u[i];
    }
  }
};

} // namespace BENCH_NAMESPACE

#endif
