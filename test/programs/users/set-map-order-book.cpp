// An order book whose std::map, std::multimap and std::set have active keys and lose nodes.
#include "check.h"
#include <algorithm>
#include <cmath>
#include <map>
#include <set>

// p: the mid price, the tick and the size of the order.
double execution_cost(const double *p) {
  std::map<double, double> asks;
  for (int i = 0; i < 12; ++i) {
    int level = i * 5 % 12;
    asks.emplace(p[0] + p[1] * (level + 1), 1 + 0.3 * level * p[1]);
  }
  asks.erase(std::next(asks.begin(), 2));
  auto repriced = asks.extract(std::prev(asks.end()));
  repriced.key() = p[0] + 0.5 * p[1];
  asks.insert(std::move(repriced));
  const std::map<double, double> snapshot = asks;

  std::multimap<int, double> fills;
  std::set<double> prices;
  double wanted = p[2];
  for (auto level = asks.begin(); level != asks.end() && wanted > 0;) {
    double taken = std::min(wanted, level->second);
    fills.emplace(prices.size() % 2, taken * level->first);
    prices.insert(level->first);
    wanted -= level->second;
    level = wanted > 0 ? asks.erase(level) : asks.end();
  }
  prices.erase(prices.begin());

  double cost = 0;
  for (const auto &[venue, amount] : fills)
    cost += amount * (1 + 0.01 * venue);
  return cost + *prices.begin() * std::log(*prices.rbegin()) + snapshot.rbegin()->second;
}

int main() {
  double p[] = {10, 0.25, 6.1}, gradient[3] = {};
  __enzyme_autodiff((void *)execution_cost, enzyme_dup, p, gradient);
  for (int i = 0; i < 3; ++i) {
    double direction[3] = {};
    direction[i] = 1;
    double slope = __enzyme_fwddiff<double>((void *)execution_cost, enzyme_dup, p, direction);
    CHECK_FD(gradient[i], execution_cost(p), p[i]);
    CHECK_FD(slope, execution_cost(p), p[i]);
  }
  return check_done();
}
