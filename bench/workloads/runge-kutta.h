// Classical Runge-Kutta steps of a chain of n second-order reactions, in which species i turns into
// species i + 1 at the rate k[i] y[i]^2. The result is the final state's distance from a target.
//
// The parameters are the rate constants k and then the initial state.
#ifndef KINASE_BENCH_RUNGE_KUTTA_H
#define KINASE_BENCH_RUNGE_KUTTA_H

#include "harness/workload.h"

namespace BENCH_NAMESPACE {

inline void react(const double *k, const double *y, double *slope, int n) {
  slope[0] = -k[0] * y[0] * y[0];
  for (int i = 1; i < n; i++)
    slope[i] = k[i - 1] * y[i - 1] * y[i - 1] - k[i] * y[i] * y[i];
}

inline double misfit(const double *parameters, const double *target, int n, int steps) {
  const double *k = parameters;
  std::vector<double> y(parameters + n, parameters + 2 * n), trial(n), s1(n), s2(n), s3(n), s4(n);
  double h = 1.0 / steps;
  for (int step = 0; step < steps; step++) {
    react(k, y.data(), s1.data(), n);
    for (int i = 0; i < n; i++)
      trial[i] = y[i] + h / 2 * s1[i];
    react(k, trial.data(), s2.data(), n);
    for (int i = 0; i < n; i++)
      trial[i] = y[i] + h / 2 * s2[i];
    react(k, trial.data(), s3.data(), n);
    for (int i = 0; i < n; i++)
      trial[i] = y[i] + h * s3[i];
    react(k, trial.data(), s4.data(), n);
    for (int i = 0; i < n; i++)
      y[i] += h / 6 * (s1[i] + 2 * s2[i] + 2 * s3[i] + s4[i]);
  }
  double sum = 0;
  for (int i = 0; i < n; i++)
    sum += (y[i] - target[i]) * (y[i] - target[i]);
  return sum;
}

// The method's tableau: where each stage's slope leads the next stage, and its weight in the step.
constexpr double reach[4] = {0.5, 0.5, 1, 0}, share[4] = {1.0 / 6, 1.0 / 3, 1.0 / 3, 1.0 / 6};

// `react` computes each rate for both of its species. An explicit gradient may compute it once.
enum class Rates { AsWritten, Shared };

struct Reactions {
  int n = bench::opaque(128), steps = 100 * bench::scale();
  std::vector<double> parameters = bench::uniform(2 * n, 0.5, 1.5, 1);
  std::vector<double> target = bench::uniform(n, 0, 1, 2);

  double primal() { return misfit(parameters.data(), target.data(), n, steps); }
};

} // namespace BENCH_NAMESPACE

#endif
