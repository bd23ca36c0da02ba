// Adjoint loops vectorise without -ffast-math.
//
// RUN: %clang -O2 -S -emit-llvm %s -o - | FileCheck %s
#include <kinase/kinase.h>

static double dot(const double *x, const double *y, long n) {
  double sum = 0;
  for (long i = 0; i < n; i++)
    sum += x[i] * y[i];
  return sum;
}

// The primal stores nothing, and there is no tape.
// CHECK-LABEL: define {{.*}}@dot_gradient(
// CHECK: store <{{[0-9]+}} x double>
void dot_gradient(const double *x, double *dx, const double *y, long n) {
  __enzyme_autodiff(dot, x, dx, enzyme_const, y, n);
}

static void cube(float *y, const float *x, long n) {
  for (long i = 0; i < n; i++)
    y[i] = x[i] * x[i] * x[i];
}

// The adjoint loop is the one that clears the seeds.
// CHECK-LABEL: define {{.*}}@cube_gradient(
// CHECK: store <{{[0-9]+}} x float> zeroinitializer
// CHECK-NOT: br i1
// CHECK: store <{{[0-9]+}} x float> %
void cube_gradient(float *y, float *dy, const float *x, float *dx, long n) {
  __enzyme_autodiff(cube, y, dy, x, dx, n);
}

static double scaled_sum(double scale, const double *x, long n) {
  double sum = 0;
  for (long i = 0; i < n; i++)
    sum += scale * x[i];
  return sum;
}

// The source fixes no order for a sum of adjoints. It does for the primal's sum.
// CHECK-LABEL: define {{.*}}@scale_gradient(
// CHECK: reassoc {{.*}}@llvm.vector.reduce.fadd
double scale_gradient(double scale, const double *x, long n) {
  return __enzyme_autodiff(scaled_sum, scale, enzyme_const, x, n);
}

// CHECK-LABEL: define {{.*}}@value_only(
// CHECK-NOT: reassoc
// CHECK: {{^}}}
double value_only(double scale, const double *x, long n) {
  return __enzyme_autodiff(scaled_sum, enzyme_primal_return, scale, enzyme_const, x, n);
}
