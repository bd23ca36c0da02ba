// Heat flow in a plate held in a std::valarray, with shifts, slices, masks and element-wise maths.
// LIBCXX: O0
#include "check.h"
#include <valarray>

using Field = std::valarray<double>;
constexpr int side = 5;

// p: diffusivity, emissivity, and the temperature of the left edge.
double mean_glow(const double *p) {
  Field t(0.2, side * side);
  for (int step = 0; step < 6; ++step) {
    t[std::slice(0, side, side)] = p[2];
    Field laplacian = t.cshift(1) + t.cshift(-1) + t.shift(side) + t.shift(-side) - 4.0 * t;
    t += p[0] * laplacian - p[1] * std::pow(t, 4.0);
  }
  t[t < 0.11] = 0.11;
  Field middle = t[std::slice(2 * side, side, 1)];
  Field glow = std::exp(-1.0 / t);
  return glow.sum() / glow.size() + middle.apply([](double v) { return v * v; }).max();
}

int main() {
  double p[] = {0.15, 0.05, 1.3}, gradient[3] = {};
  __enzyme_autodiff((void *)mean_glow, enzyme_dup, p, gradient);
  for (int i = 0; i < 3; ++i) {
    double direction[3] = {};
    direction[i] = 1;
    CHECK_FD(gradient[i], mean_glow(p), p[i]);
    CHECK_FD(__enzyme_fwddiff<double>((void *)mean_glow, enzyme_dup, p, direction), mean_glow(p),
             p[i]);
  }
  return check_done();
}
