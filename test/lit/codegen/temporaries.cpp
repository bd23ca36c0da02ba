// An array that is filled and then folded has no shadow, and rows of pairs need no shuffles.
//
// RUN: %clangxx -O2 -fno-math-errno -fno-caret-diagnostics -Rpass=kinase -S -emit-llvm %s -o %t.ll 2> %t.remarks
// RUN: FileCheck %s --check-prefix=REMARK --implicit-check-not='temporary array' --implicit-check-not='saved on the tape' < %t.remarks
// RUN: FileCheck %s < %t.ll
#include <cmath>
#include <cstdlib>
#include <kinase/kinase.h>
#include <vector>

[[gnu::noinline]] static double sumOfSquares(const double *y, int count) {
  double sum = 0;
  for (int i = 0; i < count; i++)
    sum += y[i] * y[i];
  return sum;
}

static double outer(const double *x, int n, int m) {
  auto *y = static_cast<double *>(std::malloc(sizeof(double) * n * m));
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++)
      // REMARK: temporaries.cpp:[[@LINE+1]]:{{.*}} each element of this temporary array
      y[i * m + j] = x[i] * x[n + j];
  double sum = sumOfSquares(y, n * m);
  std::free(y);
  return sum;
}

// CHECK-LABEL: define {{.*}} @nest(
// CHECK-NOT: {{malloc|memset}}
// CHECK: {{^}}}
extern "C" void nest(double *x, double *dx, int n, int m) {
  __enzyme_autodiff((void *)outer, x, dx, n, m);
}

static double squares(const double *x, int n) {
  std::vector<double> y(n);
  for (size_t i = 0; i < y.size(); i++)
    // REMARK: temporaries.cpp:[[@LINE+1]]:{{.*}} each element of this temporary array
    y[i] = x[i] * x[i + 1];
  double sum = 0;
  for (double each : y)
    sum += each * each;
  return sum;
}

// CHECK-LABEL: define {{.*}} @vector(
// CHECK-NOT: {{_Znwm|memset}}
// CHECK: {{^}}}
extern "C" void vector(double *x, double *dx, int n) {
  __enzyme_autodiff((void *)squares, x, dx, n);
}

static double energy(const double *x, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++)
    for (int j = i + 1; j < n; j++)
      sum += (x[3 * i] - x[3 * j]) * (x[3 * i + 1] - x[3 * j + 1]) * x[3 * j + 2];
  return sum;
}

// The pairs' loop reads the copy of a field, and adds to its shadow, a vector at a time.
// CHECK-LABEL: define {{.*}} @pairs(
// CHECK: fmul {{.*}}<2 x double>
// CHECK-NOT: shufflevector
// CHECK: store <2 x double>
// CHECK-NOT: shufflevector
// CHECK: br i1
extern "C" void pairs(double *x, double *dx, int n) { __enzyme_autodiff((void *)energy, x, dx, n); }
