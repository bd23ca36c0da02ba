// The price of a one-year Asian call, averaged over paths of geometric Brownian motion.
//
// The parameters are the spot price, the interest rate and a volatility for each time step. The
// shocks are drawn beforehand, with unit variance.
#include "kernels.h"

#include <algorithm>
#include <cmath>
#include <numeric>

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

// A local volatility is that of the price's bin. The bins divide the prices up to twice the strike.
inline int binOf(double s, int bins) { return std::min(int(s / (2 * strike) * bins), bins - 1); }

// Runs a block of paths, one to a vector lane. Volatilities are by time, or if `Local` by price.
template <bool Local> class ReferenceGradient {
public:
  ReferenceGradient(int steps, int paths)
      : steps(steps), paths(paths), dt(1.0 / steps), root(std::sqrt(dt)), history(steps),
        growths(steps * lanes) {}

  void add(const double *parameters, const double *shocks, double *gradient) {
    double discount = std::exp(-parameters[1]) / paths;
    for (long first = 0; first < paths; first += lanes) {
      long count = std::min(lanes, paths - first);
      for (long lane = 0; lane < count; lane++)
        for (int t = 0; t < steps; t++)
          history[t].shock[lane] = shocks[(first + lane) * steps + t];
      double sums[lanes], dSums[lanes] = {};
      advance(parameters, sums);
      for (long lane = 0; lane < count; lane++) {
        double payoff = sums[lane] / steps - strike;
        dSums[lane] = payoff < 0 ? 0 : discount / steps;
        gradient[1] -= discount * std::max(payoff, 0.0);
      }
      pullBack(parameters + 2, dSums, gradient);
    }
  }

private:
  struct alignas(64) Step {
    double shock[lanes], sigma[lanes], before[lanes];
    int bin[lanes];
  };

  void findExponents(int t, double rate, const Lanes &sigma) {
    lanesAt(&growths[t * lanes]) =
        (rate - sigma * sigma / 2) * dt + sigma * root * lanesAt(history[t].shock);
  }

  void advance(const double *parameters, double *sums) {
    const double rate = parameters[1], *volatility = parameters + 2;
    if constexpr (!Local) {
      for (int t = 0; t < steps; t++)
        findExponents(t, rate, volatility[t]);
      exponentiate(growths.data(), steps * lanes);
    }
    Lanes s = parameters[0], sum = 0;
    for (int t = 0; t < steps; t++) {
      Step &step = history[t];
      lanesAt(step.before) = s;
      if constexpr (Local) {
        for (long lane = 0; lane < lanes; lane++)
          step.bin[lane] = binOf(step.before[lane], steps);
        for (long lane = 0; lane < lanes; lane++)
          step.sigma[lane] = volatility[step.bin[lane]];
        findExponents(t, rate, lanesAt(step.sigma));
        exponentiate(&growths[t * lanes], lanes);
      }
      s *= lanesAt(&growths[t * lanes]);
      sum += s;
    }
    lanesAt(sums) = sum;
  }

  void pullBack(const double *volatility, const double *dSums, double *gradient) const {
    double ds[lanes] = {}, dDrift[lanes] = {}, dSigma[lanes];
    for (int t = steps; t--;) {
      const Step &step = history[t];
      Lanes growth = lanesAt(&growths[t * lanes]), dAfter = lanesAt(ds) + lanesAt(dSums);
      Lanes dExponent = dAfter * lanesAt(step.before) * growth;
      Lanes sigma = Local ? lanesAt(step.sigma) : Lanes(volatility[t]);
      lanesAt(ds) = dAfter * growth;
      lanesAt(dDrift) += dExponent;
      lanesAt(dSigma) = dExponent * (root * lanesAt(step.shock) - dt * sigma);
      if constexpr (Local)
        for (long lane = 0; lane < lanes; lane++)
          gradient[2 + step.bin[lane]] += dSigma[lane];
      else
        gradient[2 + t] += sumOf(dSigma, lanes);
    }
    gradient[0] += sumOf(ds, lanes);
    gradient[1] += dt * sumOf(dDrift, lanes);
  }

  int steps, paths;
  double dt, root;
  std::vector<Step> history;
  std::vector<double> growths;
};

// Pathwise derivatives. A step's exponent scales all later prices, so its adjoint is their sum, and
// only paths that end in the money have one.
class SimplifiedGradient {
public:
  SimplifiedGradient(int steps, int paths)
      : steps(steps), paths(paths), drift(steps), sums(steps) {}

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

template <bool Local> struct Paths {
  int steps = bench::opaque(52), paths = 500 * bench::scale();
  std::vector<double> parameters = bench::uniform(2 + steps, 0.1, 0.4, 1);
  std::vector<double> shocks = bench::uniform(paths * steps, -std::sqrt(3), std::sqrt(3), 2);
  std::vector<double> gradient = std::vector<double>(parameters.size());
  ReferenceGradient<Local> referenceGradient{steps, paths};

  Paths() { parameters[0] = 1, parameters[1] = 0.03; }

  void reference() { referenceGradient.add(parameters.data(), shocks.data(), gradient.data()); }
};

struct MonteCarlo : Paths<false> {
  SimplifiedGradient simplifiedGradient{steps, paths};

  double primal() { return price(parameters.data(), shocks.data(), steps, paths); }

  void simplified() { simplifiedGradient.add(parameters.data(), shocks.data(), gradient.data()); }

  void automatic() {
    __enzyme_autodiff((void *)price, enzyme_dup, parameters.data(), gradient.data(), enzyme_const,
                      shocks.data(), enzyme_const, steps, enzyme_const, paths);
  }
};

BENCH_WORKLOAD(MonteCarlo);

// A class that makes each path as a vector, and a payoff under `if`.
struct Market {
  double spot, rate;
  std::vector<double> volatility;

  std::vector<double> path(const std::vector<double> &shocks) const {
    double dt = 1.0 / volatility.size(), s = spot;
    std::vector<double> prices;
    prices.reserve(volatility.size());
    for (size_t t = 0; t < volatility.size(); t++) {
      double drift = (rate - 0.5 * volatility[t] * volatility[t]) * dt;
      s *= std::exp(drift + volatility[t] * std::sqrt(dt) * shocks[t]);
      prices.push_back(s);
    }
    return prices;
  }
};

double priceIn(const Market &market, const std::vector<std::vector<double>> &scenarios) {
  double payoffs = 0;
  for (const std::vector<double> &shocks : scenarios) {
    std::vector<double> prices = market.path(shocks);
    double average = std::accumulate(prices.begin(), prices.end(), 0.0) / prices.size();
    if (average > strike)
      payoffs += average - strike;
  }
  return std::exp(-market.rate) * payoffs / scenarios.size();
}

struct WithClass : Paths<false> {
  Market market = {parameters[0], parameters[1], {parameters.begin() + 2, parameters.end()}};
  Market dMarket = {0, 0, std::vector<double>(steps)};
  std::vector<std::vector<double>> scenarios = bench::rowsOf(shocks.data(), paths, steps);

  std::vector<double> gathered() const {
    return bench::joined(std::vector{dMarket.spot, dMarket.rate}, dMarket.volatility);
  }

  double primal() { return priceIn(market, scenarios); }

  void automatic() {
    __enzyme_autodiff((void *)priceIn, enzyme_dup, &market, &dMarket, enzyme_const, &scenarios);
  }
};

BENCH_STYLE("classes", WithClass);

// Local volatilities, and all paths a step at a time.
double priceByBins(const double *parameters, const double *shocks, int bins, int steps, int paths) {
  double rate = parameters[1], dt = 1.0 / steps, payoffs = 0;
  const double *volatility = parameters + 2;
  std::vector<double> s(paths, parameters[0]), sums(paths);
  for (int t = 0; t < steps; t++)
    for (int path = 0; path < paths; path++) {
      double sigma = volatility[binOf(s[path], bins)], shock = shocks[path * steps + t];
      s[path] *= std::exp((rate - sigma * sigma / 2) * dt + sigma * std::sqrt(dt) * shock);
      sums[path] += s[path];
    }
  for (double sum : sums)
    payoffs += std::max(sum / steps - strike, 0.0);
  return std::exp(-rate) * payoffs / paths;
}

// There are as many bins as steps.
struct WithBins : Paths<true> {
  int bins = bench::opaque(steps);

  double primal() { return priceByBins(parameters.data(), shocks.data(), bins, steps, paths); }

  void automatic() {
    __enzyme_autodiff((void *)priceByBins, enzyme_dup, parameters.data(), gradient.data(),
                      enzyme_const, shocks.data(), enzyme_const, bins, enzyme_const, steps,
                      enzyme_const, paths);
  }
};

BENCH_STYLE("bins", WithBins);

} // namespace BENCH_NAMESPACE
