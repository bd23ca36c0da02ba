// The gradient of a Runge-Kutta solution's misfit by the rate constants and the initial state.
#include "runge-kutta.h"

#include <algorithm>

namespace BENCH_NAMESPACE {

// The discrete adjoint. Each stage is one loop, and writes straight into a history of stages.
class ReferenceGradient {
public:
  ReferenceGradient(long n, long steps)
      : n(n), steps(steps), h(1.0 / double(steps)), history((4 * steps + 1) * n), sum(n),
        adjoint(n), dSlope(n + 1), dEarlierSlope(n + 1) {}

  void add(const double *parameters, const double *target, double *gradient) {
    const double *k = parameters;
    double *y = history.data();
    std::copy_n(parameters + n, n, y);
    for (long step = 0; step < steps; step++, y += 4 * n) {
      advance<0>(k, y, y + n, sum.data());
      advance<1>(k, y, y + 2 * n, sum.data());
      advance<2>(k, y, y + 3 * n, sum.data());
      advance<3>(k, y, y + 4 * n, sum.data());
    }
    for (long i = 0; i < n; i++) {
      adjoint[i] = 2 * (y[i] - target[i]);
      dSlope[i] = h * share[3] * adjoint[i];
    }
    double *a = dSlope.data(), *b = dEarlierSlope.data();
    for (long step = 0; step < steps; step++, y -= 4 * n) {
      pullBack<3>(k, y - n, a, b, gradient);
      pullBack<2>(k, y - 2 * n, b, a, gradient);
      pullBack<1>(k, y - 3 * n, a, b, gradient);
      pullBack<0>(k, y - 4 * n, b, a, gradient);
    }
    for (long i = 0; i < n; i++)
      gradient[n + i] += adjoint[i];
  }

private:
  template <int Stage>
  void advance(const double *k, const double *y, double *__restrict next,
               double *__restrict total) const {
    const double *u = y + Stage * n;
    double inflow = 0, weight = h * share[Stage], lead = h * reach[Stage];
    for (long i = 0, end = n; i < end; i++) {
      double outflow = k[i] * u[i] * u[i], slope = inflow - outflow;
      double soFar = (Stage == 0 ? y[i] : total[i]) + weight * slope;
      if (Stage < 3)
        total[i] = soFar;
      next[i] = Stage < 3 ? y[i] + lead * slope : soFar;
      inflow = outflow;
    }
  }

  // Turns the adjoint of this stage's slope into that of the slope before it.
  template <int Stage>
  void pullBack(const double *k, const double *u, const double *dThis, double *dEarlier,
                double *dk) {
    constexpr int earlier = (Stage + 3) % 4;
    double weight = h * share[earlier], lead = h * reach[earlier];
    double *dy = adjoint.data(), *total = sum.data();
    const long end = n;
#pragma clang loop vectorize(assume_safety)
    for (long i = 0; i < end; i++) {
      double pull = u[i] * (dThis[i + 1] - dThis[i]), du = 2 * k[i] * pull;
      dk[i] += u[i] * pull;
      (Stage == 0 ? dy[i] : total[i]) = (Stage == 3 ? dy[i] : total[i]) + du;
      dEarlier[i] = Stage == 0 ? weight * dy[i] : weight * dy[i] + lead * du;
    }
  }

  long n, steps;
  double h;
  std::vector<double> history, sum, adjoint, dSlope, dEarlierSlope;
};

struct RungeKutta : Reactions {
  std::vector<double> gradient = std::vector<double>(parameters.size());
  ReferenceGradient referenceGradient{n, steps};

  void reference() { referenceGradient.add(parameters.data(), target.data(), gradient.data()); }

  void automatic() {
    __enzyme_autodiff((void *)misfit, enzyme_dup, parameters.data(), gradient.data(), enzyme_const,
                      target.data(), enzyme_const, n, enzyme_const, steps);
  }
};

BENCH_WORKLOAD(RungeKutta);

} // namespace BENCH_NAMESPACE
