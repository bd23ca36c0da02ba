// The price of a one-year Asian call, averaged over paths of geometric Brownian motion.
//
// The parameters are the spot price, the interest rate and a volatility for each time step. The
// shocks are drawn beforehand, with unit variance.
#include "harness/workload.h"

#include <algorithm>
#include <cmath>

namespace BENCH_NAMESPACE {

constexpr double strike = 1;

double price(const double *parameters, const double *shocks, int steps, int paths) {
  double spot = parameters[0], rate = parameters[1], dt = 1.0 / steps, payoffs = 0;
  const double *volatility = parameters + 2;
  for (int path = 0; path < paths; path++) {
    double s = spot, sum = 0;
    for (int t = 0; t < steps; t++) {
      double sigma = volatility[t], shock = shocks[path * steps + t];
      s *= std::exp((rate - sigma * sigma / 2) * dt + sigma * std::sqrt(dt) * shock);
      sum += s;
    }
    payoffs += std::max(sum / steps - strike, 0.0);
  }
  return std::exp(-rate) * payoffs / paths;
}

// Pathwise derivatives. A step's exponent scales all later prices, so its adjoint is their sum, and
// only paths that end in the money have one.
class ReferenceGradient {
public:
  ReferenceGradient(int steps, int paths) : steps(steps), paths(paths), drift(steps), sums(steps) {}

  void add(const double *parameters, const double *shocks, double *gradient) {
    double spot = parameters[0], rate = parameters[1], dt = 1.0 / steps, root = std::sqrt(dt);
    const double *volatility = parameters + 2;
    for (int t = 0; t < steps; t++)
      drift[t] = (rate - volatility[t] * volatility[t] / 2) * dt;
    double discount = std::exp(-rate) / paths;
    for (int path = 0; path < paths; path++, shocks += steps) {
      for (int t = 0; t < steps; t++)
        sums[t] = drift[t] + volatility[t] * root * shocks[t];
      double total = accumulatePrices(spot), average = total * dt;
      if (average < strike)
        continue;
      double dRate = 0;
      for (int t = 0; t < steps; t++) {
#pragma clang fp reassociate(on)
        double dExponent = discount * dt * (total - sums[t]);
        gradient[2 + t] += dExponent * (root * shocks[t] - volatility[t] * dt);
        dRate += dExponent;
      }
      gradient[0] += discount * average / spot;
      gradient[1] += dRate * dt - discount * (average - strike);
    }
  }

private:
  // Replaces each step's exponent by the sum of the earlier prices, and returns the sum of all.
  double accumulatePrices(double s) {
    for (double &entry : sums)
      entry = std::exp(entry);
    double total = 0;
    for (double &entry : sums) {
      s *= entry;
      entry = total;
      total += s;
    }
    return total;
  }

  int steps, paths;
  std::vector<double> drift, sums;
};

struct MonteCarlo {
  int steps = bench::opaque(52), paths = 500 * bench::scale();
  std::vector<double> parameters = bench::uniform(2 + steps, 0.1, 0.4, 1);
  std::vector<double> shocks = bench::uniform(paths * steps, -std::sqrt(3), std::sqrt(3), 2);
  std::vector<double> gradient = std::vector<double>(parameters.size());
  ReferenceGradient referenceGradient{steps, paths};

  MonteCarlo() { parameters[0] = 1, parameters[1] = 0.03; }

  double primal() { return price(parameters.data(), shocks.data(), steps, paths); }

  void reference() { referenceGradient.add(parameters.data(), shocks.data(), gradient.data()); }

  void automatic() {
    __enzyme_autodiff((void *)price, enzyme_dup, parameters.data(), gradient.data(), enzyme_const,
                      shocks.data(), enzyme_const, steps, enzyme_const, paths);
  }
};

BENCH_WORKLOAD(MonteCarlo);

} // namespace BENCH_NAMESPACE
