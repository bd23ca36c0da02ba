// Where an exponential overflows on the way to a fine value, the slope is fine too.
#include "slopes.h"

static double logistic(double z) { return 1 / (1 + exp(-z)); }
static double steep(double x) { return x + logistic(100 * x); }
static double steepInFloat(double x) { return x + 1 / (1 + expf(-100 * float(x))); }
static double swish(double x) { return x + x / (1 + exp(-x)); }
static double mish(double x) { return x * tanh(log(1 + exp(x))); }
static double gompertz(double x) { return x + exp(-x * exp(x)); }
static double soliton(double x) { return x + 1 / (cosh(x) * cosh(x)); }
static double gudermannian(double x) { return x + atan(sinh(x)); }
static double richards(double x) { return x + pow(1 + exp(x) / x, -0.3); }
static double rootOfBell(double x) { return x + cbrt(exp(-x * x)); }
static double logLogistic(double x) { return log(logistic(x)); }
static double logLogisticInFloat(double x) { return logf(1 / (1 + expf(-float(x)))); }

static double softplus(double x) { return log(1 + exp(100 * x)) / 100; }
static double softplusInFloat(double x) { return log1pf(expf(float(x))); }
static double logSumExp(double x) { return log(exp(x) + exp(2 * x)); }
static double slopeOfSoftplus(double x) { return __enzyme_autodiff<double>((void *)softplus, x); }

static volatile int order = 400;
static double butterworth(double x) {
  double power = 1;
  for (int i = order; i > 0; i--)
    power *= x;
  return x + 1 / sqrt(1 + power);
}

static double stored(double x) {
  double growth[400], sum = 0;
  int n = order;
  for (int i = 0; i < n; i++)
    growth[i] = exp(x + i);
  for (int i = 0; i < n; i++)
    sum += 1 / (1 + x * growth[i]);
  return x + sum;
}

static double cubic(double x) { return x * x * x + logistic(x); }
static double gradientOfCubic(double x) { return __enzyme_autodiff<double>((void *)cubic, x); }

int main() {
  // The tangent of the exponential overflows a little before its value does.
  for (int i = 0; i < 2000; i++) {
    CHECK_SLOPES(steep, -6.9 - 0.001 * i, 1);
    CHECK_SLOPES(steepInFloat, -0.5 - 0.001 * i, 1);
    CHECK_SLOPES(softplus, 6.9 + 0.001 * i, 1);
  }
  CHECK_SLOPES(softplus, 0, 0.5);
  CHECK_SLOPES(slopeOfSoftplus, 0, 25);
  CHECK_SLOPES(slopeOfSoftplus, 8, 0);
  CHECK_SLOPES(softplusInFloat, 100, 1);
  CHECK_SLOPES(logSumExp, 0, 1.5);
  CHECK_SLOPES(logSumExp, 300, 2);
  CHECK_SLOPES(steep, 0, 26);
  CHECK_SLOPES(swish, -800, 1);
  CHECK_SLOPES(mish, 800, 1);
  CHECK_SLOPES(gompertz, 800, 1);
  CHECK_SLOPES(soliton, 800, 1);
  CHECK_SLOPES(gudermannian, 800, 1);
  CHECK_SLOPES(richards, 800, 1);
  CHECK_SLOPES(rootOfBell, 40, 1);
  CHECK_SLOPES(logLogistic, -500, 1);
  CHECK_SLOPES(logLogisticInFloat, -70, 1);
  CHECK_SLOPES(butterworth, 100, 1);
  CHECK_SLOPES(stored, 500, 1);
  CHECK_SLOPES(gradientOfCubic, -800, -4800);
  return check_done();
}
