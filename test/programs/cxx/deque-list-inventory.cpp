// A sliding window in a std::deque and first-in first-out lots in a std::list.
// LIBCXX: O0
#include "check.h"
#include <deque>
#include <list>

struct Lot {
  int units;
  double cost;
};

double realised_profit(const double *price, int days) {
  std::deque<double> window;
  std::list<Lot> lots;
  double profit = 0;
  for (int day = 0; day < days; ++day) {
    window.push_back(price[day]);
    if (window.size() > 4)
      window.pop_front();
    double mean = 0;
    for (double p : window)
      mean += p / window.size();
    if (day % 3 != 2) {
      lots.push_back({3, 0.5 * (mean + price[day])});
      continue;
    }
    for (int to_sell = 5; to_sell > 0 && !lots.empty(); --to_sell) {
      profit += price[day] / lots.front().cost - 1;
      if (--lots.front().units == 0)
        lots.pop_front();
    }
  }
  return profit;
}

int main() {
  constexpr int days = 90;
  double price[days], d_price[days] = {};
  for (int i = 0; i < days; ++i)
    price[i] = 10 + 0.05 * i + sin(0.9 * i);
  __enzyme_autodiff((void *)realised_profit, enzyme_dup, price, d_price, enzyme_const, days);
  for (int i = 0; i < days; ++i)
    CHECK_FD(d_price[i], realised_profit(price, days), price[i]);

  double direction[days] = {};
  direction[7] = 1;
  double slope = __enzyme_fwddiff<double>((void *)realised_profit, enzyme_dup, price, direction,
                                          enzyme_const, days);
  CHECK_FD(slope, realised_profit(price, days), price[7]);
  return check_done();
}
