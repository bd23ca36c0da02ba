// Values that go unused add no NaN, at a width, in split mode or in a second derivative. The second
// derivative at a zero adjoint is right all the same.
#include "slopes.h"

extern "C" void *__enzyme_augmentfwd(void *, ...);
extern "C" void __enzyme_reverse(void *, ...);

static double data[64];
static volatile int count = 64;

__attribute__((noinline)) static double square(double x, double observed) {
  return (x - observed) * (x - observed) * (x - observed) * (x - observed) / (x * x);
}

// The squares go through memory and a call, and those of missing data are skipped later.
static double misfit(double x) {
  double squares[64], sum = 0;
  int n = count;
  for (int i = 0; i < n; i++)
    squares[i] = square(x, data[i]);
  for (int i = 0; i < n; i++)
    sum += std::isnan(data[i]) ? 0 : squares[i];
  return sum;
}

// The terms run side by side, and each has an inner loop.
static double batched(double x) {
  double sum = 0;
  int n = count;
  for (int i = 0; i < n; i++) {
    double term = 1;
    for (int k = 0; k < n / 16; k++)
      term = term * data[i] * x + 1;
    sum += fmin(term, 100);
  }
  return sum;
}

// At 1, the adjoints that pass through memory are zero, and their slopes are not.
static double atOptimum(double x) {
  double residuals[64], sum = 0;
  int n = count;
  for (int i = 0; i < n; i++)
    residuals[i] = x * x * x - x;
  for (int i = 0; i < n; i++)
    sum += residuals[n - 1 - i] * residuals[n - 1 - i];
  return sum;
}

template <double (*F)(double)> double gradient(double x) {
  return __enzyme_autodiff<double>((void *)F, x);
}
template <double (*F)(double)> double tangent(double x) {
  return __enzyme_fwddiff<double>((void *)F, x, 1.0);
}

template <double (*F)(double)> void checkTwoOrders(double x) {
  for (double slope : slopes<F>(x))
    CHECK_FD(slope, F(x), x);
  double h = 1e-4, curvature = (F(x + h) - 2 * F(x) + F(x - h)) / (h * h);
  for (double slope : slopes<gradient<F>>(x))
    CHECK_NEAR(slope, curvature, 1e-5);
  for (double slope : slopes<tangent<F>>(x))
    CHECK_NEAR(slope, curvature, 1e-5);
}

int main() {
  for (int i = 0; i < 64; i++)
    data[i] = i % 7 == 3 ? NAN : 0.02 * i;
  checkTwoOrders<misfit>(1.5);
  checkTwoOrders<batched>(1.5);
  checkTwoOrders<atOptimum>(1);

  double x = 1.5, dx = 0, y, dy = 1;
  void *tape = __enzyme_augmentfwd((void *)apply<misfit>, &x, &dx, &y, &dy);
  __enzyme_reverse((void *)apply<misfit>, &x, &dx, &y, &dy, tape);
  CHECK_FD(dx, misfit(x), x);
  return check_done();
}
