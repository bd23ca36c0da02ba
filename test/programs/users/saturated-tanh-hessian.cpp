// Second derivatives of a neuron stay finite and right where tanh has saturated, in every nesting.
#include "check.h"
#include <cmath>
#include <initializer_list>

double loss(double weight) {
  double error = std::tanh(40 * weight) - 0.5;
  return error * error + 0.1 * weight * weight;
}

double reverse(double weight) { return __enzyme_autodiff<double>((void *)loss, weight); }
double forward(double weight) { return __enzyme_fwddiff<double>((void *)loss, weight, 1.0); }

int main() {
  for (double weight : {0.01, -0.05, 0.5, -9.0, 18.0, 500.0}) {
    double t = std::tanh(40 * weight), dt = 40 * (1 - t * t), ddt = -80 * t * dt;
    double first = 2 * (t - 0.5) * dt + 0.2 * weight;
    double second = 2 * dt * dt + 2 * (t - 0.5) * ddt + 0.2;
    CHECK_NEAR(reverse(weight), first, 1e-10);
    CHECK_NEAR(forward(weight), first, 1e-10);
    CHECK_NEAR(__enzyme_fwddiff<double>((void *)reverse, weight, 1.0), second, 1e-10);
    CHECK_NEAR(__enzyme_fwddiff<double>((void *)forward, weight, 1.0), second, 1e-10);
    CHECK_NEAR(__enzyme_autodiff<double>((void *)reverse, weight), second, 1e-10);
    CHECK_NEAR(__enzyme_autodiff<double>((void *)forward, weight), second, 1e-10);
  }
  return check_done();
}
