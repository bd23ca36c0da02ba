// A solver must not write active data that its equation reads, whatever was there before.
// RUN: not %clangxx -std=c++17 -g -c %s -o %t 2>&1 | FileCheck %s
#include <cmath>
#include <kinase/kinase.h>
#include <kinase/solvers.hpp>

static double matrix[4];

static void product(int n, const double *x, double *y, void *) {
  for (int i = 0; i < n; i++)
    y[i] = matrix[i] * x[i];
}

static int assemble_and_divide(int n, const double *b, double *x, void *p) {
  for (int i = 0; i < n; i++) {
    // CHECK-DAG: solver-writes.cpp:[[@LINE+1]]:{{.*}} a solver writes active data that its equation
    matrix[i] = i + *static_cast<double *>(p);
    x[i] = b[i] / matrix[i];
  }
  return 0;
}

static double linear(double p) {
  double b[4] = {1, 2, 3, 4}, x[4];
  kinase_linear_solve(4, b, x, product, assemble_and_divide, &p);
  return x[1];
}

struct model {
  double p, coefficient;
};

static void frozen(int, const double *x, double *y, void *data) {
  auto *m = static_cast<model *>(data);
  *y = m->p / m->coefficient;
}

static int picard(int, double *x, void *data) {
  for (int i = 0; i < 100; i++) {
    // CHECK-DAG: solver-writes.cpp:[[@LINE+1]]:{{.*}} a solver writes active data that its equation
    static_cast<model *>(data)->coefficient = 2 + *x;
    frozen(1, x, x, data);
  }
  return 0;
}

static double lagged(double p) {
  model m = {p, 0};
  double x = 0;
  kinase_fixed_point(1, &x, frozen, picard, &m);
  return x;
}

static double captured(double p, int n) {
  std::vector<double> weights(n);
  auto residual = [&](double x) {
    for (double each : weights)
      x -= each;
    return x;
  };
  auto solver = [&] {
    for (int i = 0; i < n; i++)
      // CHECK-DAG: solver-writes.cpp:[[@LINE+1]]:{{.*}} a solver writes active data that its
      weights[i] = std::sin(i * p);
    return -residual(0);
  };
  return kinase::root(residual, solver, 0.0);
}

double slopes(double p, int n) {
  return __enzyme_autodiff<double>((void *)linear, p) +
         __enzyme_fwddiff<double>((void *)lagged, p, 1.0) +
         __enzyme_autodiff<double>((void *)captured, p, n);
}
