// The gradient of a Runge-Kutta solution's misfit by the rate constants and the initial state.
#include "runge-kutta.h"

#include <algorithm>
#include <utility>

namespace BENCH_NAMESPACE {

// The discrete adjoint. Each stage is one loop, and writes straight into a history of stages.
template <Rates How> class ExplicitGradient {
public:
  ExplicitGradient(long n, long steps)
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
    double weight = h * share[Stage], lead = h * reach[Stage];
    auto flow = [&](long i) { return k[i] * u[i] * u[i]; };
    auto take = [&](long i, double slope) {
      double soFar = (Stage == 0 ? y[i] : total[i]) + weight * slope;
      if (Stage < 3)
        total[i] = soFar;
      next[i] = Stage < 3 ? y[i] + lead * slope : soFar;
    };
    const long end = n;
    if constexpr (How == Rates::Shared) {
      double inflow = 0;
      for (long i = 0; i < end; i++) {
        double outflow = flow(i);
        take(i, inflow - outflow);
        inflow = outflow;
      }
    } else {
      take(0, -flow(0));
#pragma clang loop vectorize(assume_safety) interleave_count(1)
      for (long i = 1; i < end; i++)
        take(i, flow(i - 1) - flow(i));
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
      double du = 0;
      if constexpr (How == Rates::Shared) {
        double pull = u[i] * (dThis[i + 1] - dThis[i]);
        du = 2 * k[i] * pull;
        dk[i] += u[i] * pull;
      } else {
        double rate = k[i] * u[i], dGain = dThis[i + 1] * u[i], dLoss = dThis[i] * u[i];
        du = dThis[i + 1] * rate + dGain * k[i] - dThis[i] * rate - dLoss * k[i];
        dk[i] += dGain * u[i] - dLoss * u[i];
      }
      (Stage == 0 ? dy[i] : total[i]) = (Stage == 3 ? dy[i] : total[i]) + du;
      dEarlier[i] = Stage == 0 ? weight * dy[i] : weight * dy[i] + lead * du;
    }
  }

  long n, steps;
  double h;
  std::vector<double> history, sum, adjoint, dSlope, dEarlierSlope;
};

struct Chain : Reactions {
  std::vector<double> gradient = std::vector<double>(parameters.size());
  ExplicitGradient<Rates::AsWritten> referenceGradient{n, steps};

  void reference() { referenceGradient.add(parameters.data(), target.data(), gradient.data()); }
};

struct RungeKutta : Chain {
  ExplicitGradient<Rates::Shared> simplifiedGradient{n, steps};

  void simplified() { simplifiedGradient.add(parameters.data(), target.data(), gradient.data()); }

  void automatic() {
    __enzyme_autodiff((void *)misfit, enzyme_dup, parameters.data(), gradient.data(), enzyme_const,
                      target.data(), enzyme_const, n, enzyme_const, steps);
  }
};

BENCH_WORKLOAD(RungeKutta);

// A generic step, on vectors with operators, of a system that is a class.
using State = std::vector<double>;

State operator+(State a, const State &b) {
  for (size_t i = 0; i < a.size(); i++)
    a[i] += b[i];
  return a;
}

State operator*(double factor, State a) {
  for (double &value : a)
    value *= factor;
  return a;
}

template <class System> State stepOf(const System &f, const State &y, double h) {
  State k1 = f(y), k2 = f(y + h / 2 * k1), k3 = f(y + h / 2 * k2), k4 = f(y + h * k3);
  return y + h / 6 * (k1 + 2 * k2 + 2 * k3 + k4);
}

struct Kinetics {
  State k;

  State operator()(const State &y) const {
    State slope(y.size());
    for (size_t i = 0; i < y.size(); i++) {
      if (i > 0)
        slope[i] += k[i - 1] * y[i - 1] * y[i - 1];
      slope[i] -= k[i] * y[i] * y[i];
    }
    return slope;
  }
};

double misfitOfSystem(const State &parameters, const State &target, int steps) {
  auto middle = parameters.begin() + target.size();
  Kinetics kinetics = {State(parameters.begin(), middle)};
  State y(middle, parameters.end());
  for (int step = 0; step < steps; step++)
    y = stepOf(kinetics, y, 1.0 / steps);
  double sum = 0;
  for (size_t i = 0; i < y.size(); i++)
    sum += (y[i] - target[i]) * (y[i] - target[i]);
  return sum;
}

struct WithOperators : Chain {
  double primal() { return misfitOfSystem(parameters, target, steps); }

  void automatic() {
    __enzyme_autodiff((void *)misfitOfSystem, enzyme_dup, &parameters, &gradient, enzyme_const,
                      &target, enzyme_const, steps);
  }
};

BENCH_STYLE("operators", WithOperators);

// A list of n reactions a + b -> c in place of the chain, and a loop over the tableau's stages.
struct Reaction {
  int a, b, c;
};

inline void findSlopes(const Reaction *list, const double *k, const double *y, double *slope,
                       int n) {
  std::fill_n(slope, n, 0.0);
  for (int r = 0; r < n; r++) {
    double rate = k[r] * y[list[r].a] * y[list[r].b];
    slope[list[r].a] -= rate;
    slope[list[r].b] -= rate;
    slope[list[r].c] += rate;
  }
}

double misfitOfNetwork(const double *parameters, const Reaction *list, const double *target, int n,
                       int steps) {
  State work(4 * n);
  double *y = work.data(), *trial = y + n, *slope = trial + n, *change = slope + n, h = 1.0 / steps;
  std::copy_n(parameters + n, n, y);
  for (int step = 0; step < steps; step++) {
    for (int i = 0; i < n; i++)
      trial[i] = y[i], change[i] = 0;
    for (int stage = 0; stage < 4; stage++) {
      findSlopes(list, parameters, trial, slope, n);
      for (int i = 0; i < n; i++) {
        change[i] += h * share[stage] * slope[i];
        trial[i] = y[i] + h * reach[stage] * slope[i];
      }
    }
    for (int i = 0; i < n; i++)
      y[i] += change[i];
  }
  double sum = 0;
  for (int i = 0; i < n; i++)
    sum += (y[i] - target[i]) * (y[i] - target[i]);
  return sum;
}

// The discrete adjoint, which steps straight into a history of stages.
class NetworkGradient {
public:
  NetworkGradient(long n, long steps)
      : n(n), steps(steps), h(1.0 / double(steps)), history((4 * steps + 1) * n), slope(n), sum(n),
        adjoint(n), dTrial(n) {}

  void add(const double *parameters, const Reaction *list, const double *target, double *gradient) {
    double *y = history.data();
    std::copy_n(parameters + n, n, y);
    for (long step = 0; step < steps; step++, y += 4 * n)
      advance(list, parameters, y);
    for (long i = 0; i < n; i++)
      adjoint[i] = 2 * (y[i] - target[i]);
    for (long step = steps; step--;)
      pullBack(list, parameters, &history[4 * step * n], gradient);
    for (long i = 0; i < n; i++)
      gradient[n + i] += adjoint[i];
  }

private:
  void advance(const Reaction *list, const double *k, double *y) {
    double *s = slope.data(), *after = y + 4 * n;
#pragma clang loop unroll(full)
    for (int stage = 0; stage < 4; stage++) {
      findSlopes(list, k, y + stage * n, s, n);
      double *next = y + (stage + 1) * n, weight = h * share[stage], lead = h * reach[stage];
      for (long i = 0; i < n; i++) {
        after[i] = (stage == 0 ? y[i] : after[i]) + weight * s[i];
        if (stage < 3)
          next[i] = y[i] + lead * s[i];
      }
    }
  }

  // `dTrial` is 0 between steps.
  void pullBack(const Reaction *list, const double *k, const double *y, double *dk) {
    double *dSlope = slope.data(), *du = dTrial.data(), *dy = adjoint.data(), *total = sum.data();
#pragma clang loop unroll(full)
    for (int stage = 3; stage >= 0; stage--) {
      double weight = h * share[stage], lead = h * reach[stage];
      for (long i = 0; i < n; i++) {
        dSlope[i] = weight * dy[i] + lead * du[i];
        total[i] = stage == 3 ? dy[i] : total[i] + du[i];
        du[i] = 0;
      }
      const double *u = y + stage * n;
      for (long r = 0; r < n; r++) {
        auto [a, b, c] = list[r];
        double dRate = dSlope[c] - dSlope[a] - dSlope[b], first = u[a], second = u[b], rate = k[r];
        dk[r] += dRate * second * first;
        du[a] += dRate * second * rate;
        du[b] += dRate * (rate * first);
      }
    }
    for (long i = 0; i < n; i++)
      dy[i] = total[i] + std::exchange(du[i], 0);
  }

  long n, steps;
  double h;
  State history, slope, sum, adjoint, dTrial;
};

struct WithNetwork : Reactions {
  std::vector<Reaction> list;
  State gradient = State(parameters.size());
  NetworkGradient referenceGradient{n, steps};

  WithNetwork() {
    std::vector<int> species = bench::uniform<int>(3 * n, 0, n, 3);
    for (int r = 0; r < n; r++)
      list.push_back({species[3 * r], species[3 * r + 1], species[3 * r + 2]});
  }

  double primal() {
    return misfitOfNetwork(parameters.data(), list.data(), target.data(), n, steps);
  }

  void reference() {
    referenceGradient.add(parameters.data(), list.data(), target.data(), gradient.data());
  }

  void automatic() {
    __enzyme_autodiff((void *)misfitOfNetwork, enzyme_dup, parameters.data(), gradient.data(),
                      enzyme_const, list.data(), enzyme_const, target.data(), enzyme_const, n,
                      enzyme_const, steps);
  }
};

BENCH_STYLE("network", WithNetwork);

} // namespace BENCH_NAMESPACE
