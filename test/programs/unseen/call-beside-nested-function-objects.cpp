// A function without a body is called beside a std::function that holds another, with active data.
#include "check.h"
#include <functional>

extern "C" void tzset() noexcept;

static double f(double u, double k) {
  std::function<double(double)> g = [k](double t) { return k * sin(t); };
  if (u < 1)
    g = [g, k](double t) { return g(t * k); };
  u += g(u);
  tzset();
  return u * u;
}

int main() {
  double u = 0.3, k = 1.5;
  CHECK_FD(__enzyme_fwddiff<double>((void *)f, u, 0.0, k, 1.0), f(u, k), k);
  CHECK_FD(__enzyme_autodiff<double>((void *)f, u, enzyme_const, k), f(u, k), u);
  return check_done();
}
