// A stencil that is nonlinear in several neighbours saves its row once.
//
// RUN: %clang -O2 -fno-caret-diagnostics -Rpass=kinase -c %s -o %t.o 2>&1 | FileCheck %s --implicit-check-not='saved on the tape: a double'
#include <kinase/kinase.h>
#include <stdlib.h>

static double burgers(const double *start, int n, int steps) {
  double *u = malloc(n * sizeof *u), *change = malloc(n * sizeof *u);
  for (int i = 0; i < n; i++)
    u[i] = start[i];
  for (int step = 0; step < steps; step++) {
    for (int i = 1; i < n - 1; i++)
      // CHECK: windows.c:[[@LINE+1]]:{{.*}} saved on the tape: a double, 8 bytes per iteration
      change[i] = u[i] * u[i + 1] * u[i - 1];
    for (int i = 1; i < n - 1; i++)
      u[i] -= 0.1 * change[i];
  }
  double middle = u[n / 2];
  free(u);
  free(change);
  return middle;
}

void gradient(double *x, double *dx, int n, int steps) {
  __enzyme_autodiff(burgers, x, dx, n, steps);
}
