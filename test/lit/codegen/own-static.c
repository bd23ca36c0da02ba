// Writes to a static that only the function uses can't change its input, which is then read again.
//
// RUN: %clang -O2 -g -Rpass=kinase %s -o %t 2>&1 | FileCheck %s && %t
#include <kinase/kinase.h>

static double shared[8];
double *exposed(void) { return shared; }

static double withShared(const double *x, int n, int chosen) {
  for (int i = 0; i < n; i++)
    // CHECK: own-static.c:[[@LINE+1]]:{{.*}} saved on the tape: a double
    shared[i] = x[i] * x[i];
  return shared[chosen];
}

static double withOwn(const double *x, int n, int chosen) {
  static double own[8];
  for (int i = 0; i < n; i++)
    // CHECK-NOT: own-static.c:[[@LINE+1]]:{{.*}} saved on the tape: a double
    own[i] = x[i] * x[i];
  return own[chosen];
}

int main(void) {
  double x[2] = {2, 3}, dx[2] = {0};
  __enzyme_autodiff(withShared, x, dx, 2, 0);
  __enzyme_autodiff(withOwn, x, dx, 2, 1);
  return dx[0] != 4 || dx[1] != 6;
}
