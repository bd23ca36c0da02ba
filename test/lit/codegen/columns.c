// A product that runs down a matrix's columns reads a transposed copy, so its adjoint is vectorised.
// Terms that read neighbouring elements run in batches.
//
// RUN: %clang -O2 -fno-caret-diagnostics '-Rpass=kinase|loop-vectorize' -c %s -o %t.o 2>&1 | FileCheck %s
#include <kinase/kinase.h>

static void product(const double *a, const double *b, double *restrict c, int n) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      double sum = 0;
      for (int k = 0; k < n; k++)
        sum += a[i * n + k] * b[k * n + j];
      c[i * n + j] = sum;
    }
}
// CHECK-DAG: columns.c:1{{[12]}}:{{.*}} vectorized loop

static double filter(const double *w, const double *signal, int taps, int n) {
  double sum = 0;
  // CHECK-DAG: columns.c:[[@LINE+1]]:{{.*}} the iterations of this reduction run {{[0-9]+}} at a time
  for (int i = 0; i < n; i++) {
    double z = 0;
    for (int j = 0; j < taps; j++)
      z += w[j] * signal[i + j];
    sum += z * z;
  }
  return sum;
}

void gradients(double *a, double *da, double *b, double *db, double *c, double *dc, int m, int n) {
  __enzyme_autodiff(product, a, da, b, db, c, dc, n);
  __enzyme_autodiff(filter, a, da, enzyme_const, b, m, n);
}
