// A derivative call stops the program if its tape can't give the derivative that it asks for.
//
// RUN: %clang -O1 -g %s -o %t
// RUN: not --crash %t 2>&1 | FileCheck %s --check-prefix=OTHER
// RUN: not --crash %t 2 2>&1 | FileCheck %s --check-prefix=SHADOWS
#include <kinase/kinase.h>

void *__enzyme_augmentfwd(void *, ...);
void __enzyme_reverse(void *, ...);

static void square(double *x) { *x *= *x; }
static void point(double **to, double *x) { *to = x, square(x); }

int main(int argc, char **argv) {
  double x = 2, dx = 0, other = 1, *p, *dp;
  void *tape = __enzyme_augmentfwd(point, &p, &dp, &x, &dx);
  // OTHER: kinase: this tape was not recorded for 'square'
  // OTHER-NEXT: in 'main' at {{.*}}tapes.c:[[@LINE+2]]
  if (argc == 1)
    __enzyme_reverse(square, &x, &dx, tape);
  // SHADOWS: kinase: the augmented primal and the adjoint of 'point' are given different shadows
  __enzyme_reverse(point, &p, &dp, &x, &other, tape);
}
