// At a width, derivatives are vector arithmetic beside one copy of the function's own.
//
// RUN: %clang -O1 -S -emit-llvm %s -o - | FileCheck %s
#include <math.h>

extern int enzyme_width, enzyme_scalar;
typedef struct {
  double lane[4];
} Four;
Four __enzyme_fwddiff(void *, ...);
Four __enzyme_batch(void *, ...);

static double growth(double x) { return x * exp(x); }

// CHECK-LABEL: define {{.*}}@tangents(
// CHECK: call {{.*}}exp
// CHECK-NOT: call {{.*}}exp
// CHECK: fmul {{.*}}<4 x double>
// CHECK-NOT: call {{.*}}exp
// CHECK: ret void
Four tangents(double x, const double *d) {
  return __enzyme_fwddiff(growth, enzyme_width, 4, x, d[0], d[1], d[2], d[3]);
}

static double iterate(double x, int steps) {
  for (int i = 0; i < steps; i++)
    x = x * (1 - x);
  return x;
}

// CHECK-LABEL: define {{.*}}@orbits(
// CHECK: phi <4 x double>
Four orbits(const double *x, int steps) {
  return __enzyme_batch(iterate, enzyme_width, 4, x[0], x[1], x[2], x[3], enzyme_scalar, steps);
}
