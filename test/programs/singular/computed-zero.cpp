// A zero that has been computed does not outweigh a pole: the slope is then NaN, and no finite guess.
// A constant zero does, and so does an input that has no seed.
// TAPED: a zero that leaves a checkpointed loop outweighs a pole
#include "slopes.h"

static volatile int three = 3;
static volatile double zero = 0;

static double cubeOfRoot(double x) { return cbrt(x) * cbrt(x) * cbrt(x); }
static double powerOfRoot(double x) { return pow(cbrt(x), three); }
static double rootOfCube(double x) { return cbrt(x * x * x); }
static double rootOfPower(double x) { return cbrt(pow(x, three)); }
static double cosineOfAngle(double x) { return cos(acos(1 + x)); }
static double inverseTwice(double x) { return 1 / (1 / x); }
static double expOfLog(double x) { return exp(log(x)); }

static double cubeByLoop(double x) {
  double root = cbrt(x), product = 1;
  for (int i = three; i > 0; i--)
    product *= root;
  return product;
}

static double rootOfLoop(double x) {
  double product = 1;
  for (int i = three; i > 0; i--)
    product *= x;
  return cbrt(product);
}

static double parallelResistors(double x) {
  double conductance = 0;
  for (int i = 0, n = three; i < n; i++)
    conductance += 1 / (x + i);
  return 1 / conductance;
}

static double weightOutside(double x) { return x + zero * cbrt(x); }
static double weightInside(double x) { return x + cbrt(zero * x); }
static double clamped(double x) { return x + cbrt(fmax(x - 1, 0)); }

static double poles(double x, double y) {
  return y * y + cbrt(2 * x) + acos(1 - x) + pow(x, 0.3) + atan(1 / x) + exp(log(x));
}

// Each of these functions is the identity near zero.
#define CHECK_ONE_OR_NAN(f)                                                                        \
  for (double slope : slopes<f>(0))                                                                \
  CHECK_EQ(std::isnan(slope) ? 1 : slope, 1)

int main() {
  CHECK_ONE_OR_NAN(cubeOfRoot);
  CHECK_ONE_OR_NAN(powerOfRoot);
  CHECK_ONE_OR_NAN(rootOfCube);
  CHECK_ONE_OR_NAN(rootOfPower);
  CHECK_ONE_OR_NAN(cosineOfAngle);
  CHECK_ONE_OR_NAN(inverseTwice);
  CHECK_ONE_OR_NAN(expOfLog);
  CHECK_ONE_OR_NAN(cubeByLoop);
  CHECK_ONE_OR_NAN(rootOfLoop);
  CHECK_ONE_OR_NAN(parallelResistors);
  CHECK_SLOPES(weightOutside, 0, 1);
  CHECK_SLOPES(weightInside, 0, 1);
  CHECK_SLOPES(clamped, 0.5, 1);
  CHECK_EQ(__enzyme_fwddiff<double>((void *)poles, 0.0, 0.0, 1.5, 1.0), 3);
  return check_done();
}
