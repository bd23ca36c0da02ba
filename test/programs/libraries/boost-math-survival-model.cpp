// A likelihood built from Boost.Math distributions, special functions and Gauss-Kronrod quadrature.
// SLOW: its derivatives take long to optimise
#include "check.h"
#include <boost/math/distributions/normal.hpp>
#include <boost/math/quadrature/gauss_kronrod.hpp>
#include <boost/math/special_functions/digamma.hpp>
#include <boost/math/special_functions/gamma.hpp>

namespace bm = boost::math;

double objective(const double *p) {
  const double shape = p[0], scale = p[1];
  auto density = [&](double t) {
    return std::pow(t / scale, shape - 1) * std::exp(-t / scale - bm::lgamma(shape)) / scale;
  };
  double interval_censored =
      bm::quadrature::gauss_kronrod<double, 15>::integrate(density, 1.0, 2.5);
  double right_censored = bm::gamma_q(shape, 4 / scale);
  double mean_log_time = bm::digamma(shape) + std::log(scale);
  double prior = bm::cdf(bm::normal(1, 0.5), mean_log_time);
  return std::log(interval_censored * right_censored * prior);
}

int main() {
  double p[] = {2.3, 1.1}, dp[2] = {};
  __enzyme_autodiff((void *)objective, enzyme_dup, p, dp);
  for (int i = 0; i < 2; ++i)
    CHECK_FD(dp[i], objective(p), p[i]);
  return check_done();
}
