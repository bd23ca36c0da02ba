// A loop that may be replayed keeps the order of its sums if it compares floats, so that each run
// takes the same branches.
//
// RUN: %clang -O0 -S -emit-llvm %s -o - | FileCheck %s --check-prefix=FREE
// RUN: %clang -O0 -S -emit-llvm %s -o - -DCOMPARES | \
// RUN:   FileCheck %s --implicit-check-not='reassoc double @llvm.fmuladd'
#include <kinase/kinase.h>

// FREE: call reassoc double @llvm.fmuladd
// CHECK: kinase_checkpoint_run
static double relax(const double *x, int n, int steps) {
  double u[64];
  for (int i = 0; i < n; i++)
    u[i] = x[i];
  for (int step = 0; step < steps; step++) {
    double square = 0;
    for (int i = 0; i < n; i++)
      square += u[i] * u[i];
#ifdef COMPARES
    if (square < 1e-30)
      break;
#endif
    for (int i = 0; i < n; i++)
      u[i] /= 1 + square;
  }
  return u[0];
}

void gradient(const double *x, double *dx, int n, int steps) {
  __enzyme_autodiff(relax, x, dx, n, steps);
}
