// A damped oscillator under Boost.odeint's error-controlled Dormand-Prince stepper, against its closed form.
// SLOW: its derivatives take long to optimise
// FLAGS: -D_LIBCPP_ENABLE_CXX17_REMOVED_UNARY_BINARY_FUNCTION
#include "check.h"
#include <array>
#include <boost/numeric/odeint.hpp>

namespace odeint = boost::numeric::odeint;
using State = std::array<double, 2>;

double final_position(const double *p) {
  const double frequency = p[0], damping = p[1];
  State y = {1, 0};
  auto system = [&](const State &s, State &rate, double) {
    rate = {s[1], -frequency * frequency * s[0] - 2 * damping * s[1]};
  };
  auto stepper = odeint::make_controlled<odeint::runge_kutta_dopri5<State>>(1e-11, 1e-11);
  odeint::integrate_adaptive(stepper, system, y, 0.0, 3.0, 0.1);
  return y[0];
}

static double closed_form(const double *p) {
  const double w = sqrt(p[0] * p[0] - p[1] * p[1]);
  return exp(-3 * p[1]) * (cos(3 * w) + p[1] / w * sin(3 * w));
}

int main() {
  double p[] = {1.7, 0.2}, dp[2] = {};
  __enzyme_autodiff((void *)final_position, enzyme_dup, p, dp);
  for (int i = 0; i < 2; ++i)
    CHECK_FD(dp[i], closed_form(p), p[i]);

  double direction[] = {0, 1};
  CHECK_FD(__enzyme_fwddiff<double>((void *)final_position, enzyme_dup, p, direction),
           closed_form(p), p[1]);
  return check_done();
}
