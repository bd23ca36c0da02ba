// An epidemic under Boost.odeint with std::vector state, a functor system and a recording observer.
// SLOW: its derivatives take long to optimise
// FLAGS: -D_LIBCPP_ENABLE_CXX17_REMOVED_UNARY_BINARY_FUNCTION
#include "check.h"
#include <utility> // Boost 1.74 counts on it.

#include <boost/numeric/odeint/integrate/integrate_const.hpp>
#include <boost/numeric/odeint/integrate/integrate_n_steps.hpp>
#include <boost/numeric/odeint/stepper/runge_kutta4.hpp>
#include <boost/numeric/odeint/stepper/runge_kutta_cash_karp54.hpp>
#include <vector>

namespace odeint = boost::numeric::odeint;
using State = std::vector<double>;

struct Epidemic {
  double contact, recovery;
  void operator()(const State &y, State &rate, double time) const {
    double infections = contact * (1 + 0.2 * std::cos(time)) * y[0] * y[1];
    rate[0] = -infections;
    rate[1] = infections - recovery * y[1];
    rate[2] = recovery * y[1];
  }
};

// p: contact rate, recovery rate, and the share that is infected at first.
double misfit(const double *p) {
  State y = {1 - p[2], p[2], 0};
  std::vector<State> history;
  auto observer = [&](const State &now, double) { history.push_back(now); };
  odeint::integrate_const(odeint::runge_kutta4<State>(), Epidemic{p[0], p[1]}, y, 0.0, 5.0, 0.25,
                          observer);
  odeint::integrate_n_steps(odeint::runge_kutta_cash_karp54<State>(), Epidemic{p[0] / 2, p[1]}, y,
                            5.0, 0.5, 6);
  double total = y[2];
  for (size_t i = 0; i < history.size(); ++i)
    total += std::pow(history[i][1] - 0.01 * i, 2);
  return total;
}

int main() {
  double p[] = {1.4, 0.4, 0.05}, gradient[3] = {};
  __enzyme_autodiff((void *)misfit, enzyme_dup, p, gradient);
  for (int i = 0; i < 3; ++i) {
    double direction[3] = {};
    direction[i] = 1;
    double slope = __enzyme_fwddiff<double>((void *)misfit, enzyme_dup, p, direction);
    CHECK_FD(gradient[i], misfit(p), p[i]);
    CHECK_FD(slope, misfit(p), p[i]);
  }
  return check_done();
}
