// Risk measures of a portfolio from sort, nth_element, transform, accumulate and their relatives.
// LIBCXX: O2
#include "check.h"
#include <algorithm>
#include <cmath>
#include <functional>
#include <iterator>
#include <numeric>
#include <queue>
#include <vector>

static std::vector<double> scenario_returns(const double *weights) {
  std::vector<double> returns;
  std::generate_n(std::back_inserter(returns), 40, [&, day = 0]() mutable {
    ++day;
    const double assets[] = {std::sin(1.3 * day), std::cos(0.7 * day), std::sin(2.9 * day + 1)};
    return 0.05 * std::inner_product(assets, assets + 3, weights, 0.0);
  });
  return returns;
}

double risk(const double *weights) {
  const std::vector<double> returns = scenario_returns(weights);

  std::vector<double> losses(returns.size());
  std::transform(returns.begin(), returns.end(), losses.begin(), std::negate<>());
  std::sort(losses.begin(), losses.end(), std::greater<>());
  double shortfall = std::accumulate(losses.begin(), losses.begin() + 4, 0.0) / 4;

  std::vector<double> wealth(returns.size());
  std::partial_sum(returns.begin(), returns.end(), wealth.begin());
  auto [low, high] = std::minmax_element(wealth.begin(), wealth.end());

  std::vector<double> gains = returns;
  gains.erase(std::remove_if(gains.begin(), gains.end(), [](double r) { return r < 0; }),
              gains.end());
  auto median = gains.begin() + gains.size() / 2;
  std::nth_element(gains.begin(), median, gains.end());

  std::vector<std::pair<int, double>> by_weekday;
  for (size_t day = 0; day < returns.size(); ++day)
    by_weekday.emplace_back(day % 5, returns[day]);
  std::stable_sort(by_weekday.begin(), by_weekday.end(),
                   [](auto &a, auto &b) { return a.first < b.first; });

  std::priority_queue<double> best(returns.begin(), returns.end());
  best.pop();
  return shortfall * (*high - *low) + *median * best.top() + by_weekday[11].second;
}

int main() {
  double weights[] = {0.5, 0.3, 0.2}, gradient[3] = {};
  __enzyme_autodiff((void *)risk, enzyme_dup, weights, gradient);
  for (int i = 0; i < 3; ++i) {
    double direction[3] = {};
    direction[i] = 1;
    double slope = __enzyme_fwddiff<double>((void *)risk, enzyme_dup, weights, direction);
    CHECK_FD(gradient[i], risk(weights), weights[i]);
    CHECK_FD(slope, risk(weights), weights[i]);
  }
  return check_done();
}
