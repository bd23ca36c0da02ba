// A vector of slopes of tanh takes exponentials only if a lane is in the tails.
//
// RUN: %clang -O2 -fno-math-errno -S -emit-llvm %s -o - | FileCheck %s
#include <kinase/kinase.h>
#include <math.h>

static double squashed(const double *x, const double *data, int rows, int columns) {
  double sum = 0;
  for (int i = 0; i < rows; i++) {
    double z = data[i];
    for (int j = 0; j < columns; j++)
      z = z * x[j] + data[j];
    sum += tanh(z);
  }
  return sum;
}

// CHECK: call <{{[0-9]+}} x double> @llvm.tanh
// CHECK-NOT: @llvm.exp
// CHECK: br i1
// CHECK: call <{{[0-9]+}} x double> @llvm.exp
// CHECK-NEXT: br label
void gradient(const double *x, double *dx, const double *data, int rows, int columns) {
  __enzyme_autodiff(squashed, x, dx, enzyme_const, data, rows, columns);
}
