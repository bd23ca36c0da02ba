// An effects chain of std::function objects that capture floats, doubles, integers and state.
// SLOW: its derivatives take long to optimise
#include "check.h"
#include <cmath>
#include <functional>
#include <vector>

using Effect = std::function<double(double)>;
using std::placeholders::_1;

static double saturate(double drive, double sample) { return std::tanh(drive * sample); }

// p: gain, smoothing and drive. `Gain` is the precision in which the gain is captured.
template <class Gain> double energy(const double *p) {
  Gain gain = p[0], bias = 0.125;
  double smoothing = p[1], peak = 0;
  int period = 3;
  std::vector<Effect> chain;
  chain.push_back([gain, bias](double x) { return gain * x + bias; });
  chain.push_back(
      [gain, period, tick = 0](double x) mutable { return ++tick % period ? x : gain * x; });
  chain.push_back(
      [smoothing, state = 0.0](double x) mutable { return state += smoothing * (x - state); });
  chain.push_back(std::bind(saturate, p[2], _1));
  chain.push_back([&peak](double x) {
    peak = std::fmax(peak, x);
    return x;
  });
  chain.push_back(
      [echo = chain[2], smoothing, gain](double x) { return x + smoothing * gain * echo(x); });
  std::swap(chain[0], chain[3]);

  double total = 0;
  for (int i = 0; i < 12; ++i) {
    double sample = std::sin(0.9 * i);
    for (Effect &effect : chain)
      sample = effect(sample);
    total += sample * sample;
  }
  return total + peak;
}

int main() {
  double p[] = {0.75, 0.4, 1.6}, gradient[3] = {}, narrow_gradient[3] = {};
  __enzyme_autodiff((void *)energy<double>, enzyme_dup, p, gradient);
  __enzyme_autodiff((void *)energy<float>, enzyme_dup, p, narrow_gradient);
  for (int i = 0; i < 3; ++i) {
    double direction[3] = {};
    direction[i] = 1;
    double slope = __enzyme_fwddiff<double>((void *)energy<double>, enzyme_dup, p, direction);
    double narrow_slope = __enzyme_fwddiff<double>((void *)energy<float>, enzyme_dup, p, direction);
    double expected = CHECK_SLOPE(energy<double>(p), p[i], 1e-6);
    CHECK_FD(gradient[i], energy<double>(p), p[i]);
    CHECK_FD(slope, energy<double>(p), p[i]);
    CHECK_NEAR(narrow_gradient[i], expected, 1e-4);
    CHECK_NEAR(narrow_slope, expected, 1e-4);
  }
  return check_done();
}
