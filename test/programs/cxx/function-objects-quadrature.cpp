// Capturing lambdas stored in std::function, composed, and handed to an integrator.
// LIBCXX: O0
#include "check.h"
#include <cmath>
#include <functional>

using Function = std::function<double(double)>;

static double simpson(const Function &f, double a, double b, int panels) {
  const double h = (b - a) / panels;
  double sum = 0;
  for (int i = 0; i < panels; ++i)
    sum += f(a + i * h) + 4 * f(a + (i + 0.5) * h) + f(a + (i + 1) * h);
  return sum * h / 6;
}

static Function gaussian(double mean, double width) {
  return [=](double x) { return std::exp(-0.5 * std::pow((x - mean) / width, 2)) / width; };
}

static Function product(Function f, Function g) {
  return [f, g](double x) { return f(x) * g(x); };
}

double detected_flux(const double *p) {
  Function response = [&](double x) { return 1 / (1 + p[2] * x * x); };
  return simpson(product(gaussian(p[0], p[1]), response), 0, p[3], 16);
}

int main() {
  double p[] = {1.0, 0.4, 0.3, 1.8}, dp[4] = {};
  __enzyme_autodiff((void *)detected_flux, enzyme_dup, p, dp);
  for (int i = 0; i < 4; ++i)
    CHECK_FD(dp[i], detected_flux(p), p[i]);

  double direction[] = {0, 1, 0, 0};
  CHECK_FD(__enzyme_fwddiff<double>((void *)detected_flux, enzyme_dup, p, direction),
           detected_flux(p), p[1]);
  return check_done();
}
