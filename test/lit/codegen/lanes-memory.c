// At a width, the derivatives in a block of the function's own are loaded as one vector.
//
// RUN: %clang -O1 -S -emit-llvm %s -o - | FileCheck %s
#include <stdlib.h>
#include <string.h>

extern int enzyme_width, enzyme_const, enzyme_dupv;
void __enzyme_fwddiff(void *, ...);

static void multiply(const double *matrix, long n, const double *in, double *out) {
  double *x = malloc(n * sizeof *x);
  memcpy(x, in, n * sizeof *x);
  for (long i = 0; i < n; i++) {
    double sum = 0;
    for (long j = 0; j < n; j++)
      sum += matrix[i * n + j] * x[j];
    out[i] = sum;
  }
  free(x);
}

// CHECK: load <8 x double>
// CHECK-NOT: {{^}}{{[0-9a-z._]+}}:
// CHECK: fmul {{.*}}<8 x double>
void columns(const double *matrix, long n, const double *in, const double *directions, double *out,
             double *tangents) {
  __enzyme_fwddiff(multiply, enzyme_width, 8, enzyme_const, matrix, n, enzyme_dupv, n * sizeof *in,
                   in, directions, enzyme_dupv, n * sizeof *out, out, tangents);
}
