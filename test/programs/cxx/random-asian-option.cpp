// Pathwise Greeks of an Asian option priced with a seeded mt19937 and normal_distribution inside the function.
// LIBCXX: O2
#include "check.h"
#include <algorithm>
#include <cmath>
#include <random>

struct Market {
  double spot, rate, volatility;
};

double asian_call(const Market &m, double strike, int paths) {
  std::mt19937 generator(2024);
  std::normal_distribution<double> normal;
  const int fixings = 12;
  const double dt = 1.0 / fixings;
  double payoff = 0;
  for (int path = 0; path < paths; ++path) {
    double s = m.spot, average = 0;
    for (int k = 0; k < fixings; ++k) {
      s *= std::exp((m.rate - 0.5 * m.volatility * m.volatility) * dt +
                    m.volatility * std::sqrt(dt) * normal(generator));
      average += s / fixings;
    }
    payoff += std::max(average - strike, 0.0);
  }
  return std::exp(-m.rate) * payoff / paths;
}

int main() {
  Market m{100, 0.03, 0.25}, greeks{};
  __enzyme_autodiff((void *)asian_call, enzyme_dup, &m, &greeks, enzyme_const, 98.0, enzyme_const,
                    200);
  CHECK_FD(greeks.spot, asian_call(m, 98, 200), m.spot);
  CHECK_FD(greeks.rate, asian_call(m, 98, 200), m.rate);
  CHECK_FD(greeks.volatility, asian_call(m, 98, 200), m.volatility);

  Market bump{0, 0, 1};
  double vega = __enzyme_fwddiff<double>((void *)asian_call, enzyme_dup, &m, &bump, enzyme_const,
                                         98.0, enzyme_const, 200);
  CHECK_FD(vega, asian_call(m, 98, 200), m.volatility);
  return check_done();
}
