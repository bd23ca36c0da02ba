// A table lookup through .at() whose out_of_range exception is caught and answered by extrapolation.
// LIBCXX: O2
#include "check.h"
#include <cmath>
#include <stdexcept>
#include <vector>

static double interpolate(const std::vector<double> &table, double mach) {
  if (mach < 0)
    throw std::invalid_argument("negative Mach number");
  size_t cell = static_cast<size_t>(mach / 0.5);
  double w = mach / 0.5 - cell;
  return (1 - w) * table.at(cell) + w * table.at(cell + 1);
}

double total_drag(const std::vector<double> &table, double throttle) {
  double total = 0;
  for (int leg = 1; leg <= 5; ++leg) {
    double mach = throttle * leg, coefficient;
    try {
      coefficient = interpolate(table, mach);
    } catch (const std::out_of_range &) {
      coefficient = table.back() / std::sqrt(mach);
    }
    total += coefficient * mach * mach;
  }
  return total;
}

int main() {
  std::vector<double> table = {0.20, 0.22, 0.45, 0.38};
  // Every leg is inside the table at the first setting; the last two leave it at the second.
  for (double throttle : {0.27, 0.43}) {
    std::vector<double> d_table(table.size());
    double d_throttle = __enzyme_autodiff<double>((void *)total_drag, enzyme_dup, &table, &d_table,
                                                  enzyme_out, throttle);
    CHECK_FD(d_throttle, total_drag(table, throttle), throttle);
    for (size_t i = 0; i < table.size(); ++i)
      CHECK_FD(d_table[i], total_drag(table, throttle), table[i]);
  }
  return check_done();
}
