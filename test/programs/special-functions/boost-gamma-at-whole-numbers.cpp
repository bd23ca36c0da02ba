// Boost.Math's tgamma, lgamma and beta, at a fractional argument and at whole ones.
#include "check.h"
#include <boost/math/special_functions/beta.hpp>
#include <initializer_list>

double factorial(double x) { return boost::math::tgamma(x); }
double log_factorial(double x) { return boost::math::lgamma(x); }
double normaliser(double x) { return boost::math::beta(x, 2.5); }

int main() {
  for (double x : {2.3, 1.0, 2.0, 3.0}) {
    CHECK_FD(__enzyme_autodiff<double>((void *)factorial, x), factorial(x), x);
    CHECK_FD(__enzyme_autodiff<double>((void *)log_factorial, x), log_factorial(x), x);
    CHECK_FD(__enzyme_autodiff<double>((void *)normaliser, x), normaliser(x), x);
  }
  return check_done();
}
