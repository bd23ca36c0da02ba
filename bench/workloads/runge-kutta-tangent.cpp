// The slope of a Runge-Kutta solution's misfit along one direction, by forward mode.
#include "runge-kutta.h"

#include <algorithm>

namespace BENCH_NAMESPACE {

// Each stage is one loop over states and their tangents, which follow them in the same arrays.
class ReferenceGradient {
public:
  ReferenceGradient(long n, long steps)
      : n(n), steps(steps), h(1.0 / double(steps)), state(2 * n), trial(2 * n), sum(2 * n) {}

  double along(const double *direction, const double *parameters, const double *target) {
    std::copy_n(parameters + n, n, state.data());
    std::copy_n(direction + n, n, state.data() + n);
    for (long step = 0; step < steps; step++) {
      advance<0>(parameters, direction);
      advance<1>(parameters, direction);
      advance<2>(parameters, direction);
      advance<3>(parameters, direction);
    }
    double slope = 0;
    for (long i = 0; i < n; i++)
      slope += 2 * (state[i] - target[i]) * state[n + i];
    return slope;
  }

private:
  template <int Stage> void advance(const double *k, const double *dk) {
    double *y = state.data(), *next = trial.data(), *total = sum.data();
    const double *u = Stage == 0 ? y : next;
    double inflow = 0, dInflow = 0, weight = h * share[Stage], lead = h * reach[Stage];
    auto take = [&](long at, double slope) {
      if (Stage < 3)
        next[at] = y[at] + lead * slope;
      (Stage < 3 ? total : y)[at] = (Stage == 0 ? y : total)[at] + weight * slope;
    };
    const long end = n;
#pragma clang loop vectorize(assume_safety)
    for (long i = 0; i < end; i++) {
      double rate = k[i] * u[i], outflow = rate * u[i];
      double dOutflow = dk[i] * u[i] * u[i] + 2 * rate * u[end + i];
      take(i, inflow - outflow);
      take(end + i, dInflow - dOutflow);
      inflow = outflow, dInflow = dOutflow;
    }
  }

  long n, steps;
  double h;
  std::vector<double> state, trial, sum;
};

struct RungeKuttaTangent : Reactions {
  std::vector<double> direction = bench::uniform(parameters.size(), -1, 1, 3);
  std::vector<double> gradient = {0};
  ReferenceGradient referenceGradient{n, steps};

  void reference() {
    gradient[0] += referenceGradient.along(direction.data(), parameters.data(), target.data());
  }

  void automatic() {
    gradient[0] +=
        __enzyme_fwddiff<double>((void *)misfit, enzyme_dup, parameters.data(), direction.data(),
                                 enzyme_const, target.data(), enzyme_const, n, enzyme_const, steps);
  }
};

BENCH_WORKLOAD(RungeKuttaTangent);

} // namespace BENCH_NAMESPACE
