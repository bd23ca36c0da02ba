// Reductions, recursions and searches need no tape, and stencils are gathered.
//
// RUN: %clang -O2 -fno-math-errno -fno-caret-diagnostics '-Rpass=kinase|loop-vectorize' -c %s -o %t.o 2> %t.remarks
// RUN: FileCheck %s < %t.remarks
// RUN: FileCheck %s --check-prefix=TAPE < %t.remarks
// TAPE-NOT: saved on the tape
#include <kinase/kinase.h>
#include <math.h>

static void nearest(const double *centres, const double *points, int d, int k, int n, double *out) {
  double sum = 0;
  // CHECK-DAG: reductions.c:[[@LINE+2]]:{{.*}} each iteration of this reduction is reversed as soon as it has run
  // CHECK-DAG: reductions.c:[[@LINE+1]]:{{.*}} the iterations of this reduction run {{[0-9]+}} at a time
  for (int i = 0; i < n; i++) {
    double best = INFINITY;
    for (int c = 0; c < k; c++) {
      double square = 0;
      for (int j = 0; j < d; j++)
        square +=
            (points[i * d + j] - centres[c * d + j]) * (points[i * d + j] - centres[c * d + j]);
      best = fmin(best, square);
    }
    sum += best;
  }
  *out = sum / n;
}

static double paths(const double *weights, int depth, int n) {
  double sum = 1;
  // CHECK-DAG: reductions.c:[[@LINE+1]]:{{.*}} each iteration of this reduction is reversed as soon as it has run
  for (int i = 0; i < depth; i++)
    sum += weights[depth * n + i] * paths(weights, i, n);
  return sum;
}

static void smooth(const double *restrict u, double *restrict next, int n) {
  for (int i = 1; i < n; i++)
    next[i] = u[i - 1] * u[i + 1] - u[i];
}
// The primal's loop, and its adjoint.
// RUN: grep -c 'reductions.c:3[78]:.*vectorized loop' %t.remarks | FileCheck %s --check-prefix=VECTORS
// VECTORS: 2

void gradients(double *x, double *dx, double *y, double *dy, const double *points, int d, int k,
               int n) {
  __enzyme_autodiff(nearest, x, dx, enzyme_const, points, d, k, n, y, dy);
  __enzyme_autodiff(paths, x, dx, d, n);
  __enzyme_autodiff(smooth, x, dx, y, dy, n);
}
