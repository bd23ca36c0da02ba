// A tone curve on Eigen float arrays, whose vectorised exp, log, tanh and sin are made of bit tricks.
// FLAGS: -I/usr/include/eigen3
#include "check.h"
#include <Eigen/Core>

template <class T> using Pixels = Eigen::Array<T, Eigen::Dynamic, 1>;

template <class T> T contrast(const Pixels<T> &raw) {
  Pixels<T> exposed = 1 - (-2 * raw.abs()).exp();
  Pixels<T> graded = (exposed + T(0.1)).log().tanh() + T(0.2) * (3 * raw).sin();
  Pixels<T> clipped = (raw > T(0.9)).select(raw.sqrt(), graded).max(T(-0.55));
  return (clipped - clipped.mean()).square().sum() + (1 + raw.square()).rsqrt().maxCoeff();
}

int main() {
  Pixels<double> exact = Pixels<double>::LinSpaced(11, 0.125, 1.375);
  Pixels<float> raw = exact.cast<float>(), gradient = Pixels<float>::Zero(11);
  __enzyme_autodiff((void *)contrast<float>, enzyme_dup, &raw, &gradient);
  for (int i = 0; i < 11; ++i) {
    Pixels<float> direction = Pixels<float>::Zero(11);
    direction[i] = 1;
    float slope = __enzyme_fwddiff<float>((void *)contrast<float>, enzyme_dup, &raw, &direction);
    double expected = CHECK_SLOPE(contrast(exact), exact[i], 1e-6);
    CHECK_NEAR(gradient[i], expected, 1e-3);
    CHECK_NEAR(slope, expected, 1e-3);
  }
  return check_done();
}
