// A warning names an argument that only steers a search. Thresholds and tolerances get none.
//
// RUN: %clangxx -std=c++17 -g -fno-caret-diagnostics -c %s -o %t.o 2>&1 | \
// RUN:   FileCheck %s --implicit-check-not=warning:
#include <kinase/kinase.hpp>

extern int enzyme_const;
template <class... A> double __enzyme_fwddiff(void *, A...);

// CHECK: bisection.cpp:[[@LINE+15]]:{{.*}} warning: {{.*}}argument 2 of 'cube_root' reaches the result only through comparisons
// CHECK-NEXT: the comparison in 'cube_root' at {{.*}}bisection.cpp:[[@LINE+6]]
// CHECK-NEXT: cure: {{.*}}kinase_root or kinase::root (see docs/solvers.md)
static double cube_root(double tolerance, double a) {
  double low = 0, high = 10;
  while (high - low > tolerance) {
    double middle = (low + high) / 2;
    if (middle * middle * middle < a)
      low = middle;
    else
      high = middle;
  }
  return low;
}

double slope(double a) { return __enzyme_fwddiff((void *)cube_root, 1e-9, 0.0, a, 1.0); }
double meant(double a) { return __enzyme_fwddiff((void *)cube_root, 1e-9, 0.0, &enzyme_const, a); }

[[gnu::noinline]] static double residual(const std::vector<double> &c, double x) {
  return c[0] + x * (c[1] + x * x);
}

// The bracket has a derivative here, and the search can end early.
static double bracketed(double low, double high, const std::vector<double> &c, int steps) {
  double at_low = residual(c, low);
  for (int i = 0; i < steps; i++) {
    double middle = (low + high) / 2, at_middle = residual(c, middle);
    if (std::fabs(at_middle) < 1e-12)
      return middle;
    if (at_low * at_middle > 0)
      low = middle, at_low = at_middle;
    else
      high = middle;
  }
  return (low + high) / 2;
}

// CHECK: warning: {{.*}}argument 3 reaches the result only through comparisons
void typed(const std::vector<double> &c) { kinase::gradient(bracketed, 0.0, 5.0, c, 50); }

static double halving(double a) {
  double x = 0, step = 8;
  for (int i = 0; i < 60; i++)
    step /= 2, x += x * x < a ? step : -step;
  return x;
}

// CHECK: warning: {{.*}}argument 1 of 'halving'
double by_halving(double a) { return __enzyme_fwddiff((void *)halving, a, 1.0); }

static double ordinary(const std::vector<double> &x, double threshold, double tolerance) {
  double sum = 0, largest = 0, voltage = 0, root = 1;
  for (double each : x) {
    sum += each > threshold ? each : 0;
    largest = each > largest ? each : largest;
    voltage = voltage + each > threshold ? voltage : voltage + each;
    while (std::fabs(root * root - each) > tolerance)
      root = (root + each / root) / 2;
  }
  return sum + largest + voltage + root;
}

static double nearest(double x, const std::vector<double> &places) {
  double best = 1e9, found = 0;
  for (double place : places)
    if (std::fabs(x - place) < best)
      best = std::fabs(x - place), found = place;
  return found;
}

void quiet(const std::vector<double> &x) {
  kinase::gradient(ordinary, x, 0.5, 1e-9);
  kinase::gradient(nearest, 0.5, x);
}
