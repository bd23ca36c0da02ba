// Strided shadows that can't stand for constant directions stop the program with a message.
//
// RUN: %clang -O2 %s -o %t
// RUN: %t | FileCheck %s --check-prefix=RIGHT
// RUN: not --crash %t null 2>&1 | FileCheck %s --check-prefix=NULL
// RUN: not --crash %t itself 2>&1 | FileCheck %s --check-prefix=ITSELF
// RIGHT: 3 2 3 2
// NULL: kinase: a strided shadow is null
// ITSELF: kinase: a pointer is one of its own strided shadows
#include <kinase/kinase.h>
#include <stdio.h>

static double product(const double *x) { return x[0] * x[1]; }

int main(int count, char **words) {
  double x[2] = {2, 3}, dx[4] = {0};
  double *shadows = count == 1 ? dx : words[1][0] == 'n' ? NULL : x;
  __enzyme_autodiff((void *)product, enzyme_width, 2, enzyme_dupv, sizeof x, x, shadows);
  printf("%g %g %g %g\n", dx[0], dx[1], dx[2], dx[3]);
}
