// Requests for a `std::function`, or a pointer out of a container, with markers and with types.
// LIBCXX: O2
#define OWN_DECLARATIONS
// LIBCXX: O0
#include "check.h"
#include <kinase/kinase.h>
#include <kinase/kinase.hpp>
#include <map>
#include <string>

static double square(double x) { return x * x; }
static double growth(double x) { return std::exp(2 * x); }

int main() {
  double x = 0.7, gain = 3;
  std::map<std::string, double (*)(double)> named = {{"square", square}, {"growth", growth}};
  for (auto &entry : named) {
    auto f = entry.second;
    CHECK_FD(__enzyme_autodiff<double>((void *)f, x), f(x), x);
    CHECK_FD(kinase::gradient(f, x), f(x), x);
    CHECK_FD(kinase::hessian(f, x), kinase::gradient(f, x), x);
  }

  std::vector<std::function<double(double)>> curves = {
      square, [gain](double t) { return gain * std::sin(t); }};
  for (auto &f : curves) {
    CHECK_FD(__enzyme_autodiff<double>(f, x), f(x), x);
    CHECK_FD(__enzyme_fwddiff<double>(f, enzyme_dup, x, 2.0), 2 * f(x), x);
    CHECK_FD(kinase::jvp(f, kinase::dual{x, 1.0}).tangent, f(x), x);
  }

  std::function<double(const double *, double)> cost = [&](const double *v, double k) {
    return gain * k * v[0] * v[1];
  };
  double v[] = {2, 5}, dv[] = {0, 0};
  __enzyme_autodiff(cost, v, dv, enzyme_const, 2.0);
  CHECK_EQ(dv[0], 30);
  return check_done();
}
