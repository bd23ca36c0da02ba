// The slope of a Runge-Kutta solution's misfit along one direction, by forward mode.
#include "runge-kutta.h"

#include <algorithm>

namespace BENCH_NAMESPACE {

// Each stage is one loop over states and their tangents, which follow them in the same arrays.
template <Rates How> class ExplicitTangent {
public:
  ExplicitTangent(long n, long steps)
      : n(n), steps(steps), h(1.0 / double(steps)), state(2 * n), trials(4 * n), sum(2 * n) {}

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
    // With shared rates no neighbour is read, so a stage can overwrite its input.
    long apart = How == Rates::Shared ? 0 : 2 * n;
    double *y = state.data(), *next = &trials[Stage % 2 * apart], *total = sum.data();
    const double *u = Stage == 0 ? y : &trials[(Stage + 1) % 2 * apart];
    double weight = h * share[Stage], lead = h * reach[Stage];
    auto take = [&](long at, double slope) {
      if (Stage < 3)
        next[at] = y[at] + lead * slope;
      (Stage < 3 ? total : y)[at] = (Stage == 0 ? y : total)[at] + weight * slope;
    };
    const long end = n;
    auto flow = [&](long i) { return k[i] * u[i] * u[i]; };
    auto dFlow = [&](long i) {
      if constexpr (How == Rates::Shared)
        return dk[i] * u[i] * u[i] + 2 * (k[i] * u[i]) * u[end + i];
      else
        return (dk[i] * u[i] + k[i] * u[end + i]) * u[i] + k[i] * u[i] * u[end + i];
    };
    if constexpr (How == Rates::Shared) {
      double inflow = 0, dInflow = 0;
#pragma clang loop vectorize(assume_safety)
      for (long i = 0; i < end; i++) {
        double outflow = flow(i), dOutflow = dFlow(i);
        take(i, inflow - outflow);
        take(end + i, dInflow - dOutflow);
        inflow = outflow, dInflow = dOutflow;
      }
    } else {
      take(0, -flow(0));
      take(end, -dFlow(0));
#pragma clang loop vectorize(assume_safety) interleave_count(1)
      for (long i = 1; i < end; i++) {
        double slope = flow(i - 1) - flow(i), dSlope = dFlow(i - 1) - dFlow(i);
        take(i, slope);
        take(end + i, dSlope);
      }
    }
  }

  long n, steps;
  double h;
  std::vector<double> state, trials, sum;
};

struct RungeKuttaTangent : Reactions {
  std::vector<double> direction = bench::uniform(parameters.size(), -1, 1, 3);
  std::vector<double> gradient = {0};
  ExplicitTangent<Rates::AsWritten> referenceGradient{n, steps};
  ExplicitTangent<Rates::Shared> simplifiedGradient{n, steps};

  void reference() {
    gradient[0] += referenceGradient.along(direction.data(), parameters.data(), target.data());
  }

  void simplified() {
    gradient[0] += simplifiedGradient.along(direction.data(), parameters.data(), target.data());
  }

  void automatic() {
    gradient[0] +=
        __enzyme_fwddiff<double>((void *)misfit, enzyme_dup, parameters.data(), direction.data(),
                                 enzyme_const, target.data(), enzyme_const, n, enzyme_const, steps);
  }
};

BENCH_WORKLOAD(RungeKuttaTangent);

} // namespace BENCH_NAMESPACE
