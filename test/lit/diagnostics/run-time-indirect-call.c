// An indirect call works for the functions of this file, and stops the program at any other.
//
// DEFINE: %{check} = %t | FileCheck %s --check-prefix=KNOWN && \
// DEFINE:   not --crash %t foreign 2>&1 | FileCheck %s
// RUN: %clang -DELSEWHERE -c %s -o %t.o
// RUN: %clang -O0 -g %s %t.o -o %t && %{check}
// RUN: %clang -O2 -g %s %t.o -o %t && %{check}
#include <kinase/kinase.h>
#include <stdio.h>

typedef double Curve(double);

#ifdef ELSEWHERE
static double square(double x) { return x * x; }
Curve *foreign(void) { return square; }
#else
Curve *foreign(void);
static double cube(double x) { return x * x * x; }

// KNOWN: slope 24
// CHECK-NOT: slope
// CHECK: kinase: an indirect call with active data reaches a function that this source file neither defines
// CHECK-NEXT: in 'twice' at {{.*}}call.c:[[@LINE+2]]
// CHECK-NEXT: cure: define the function in the file that makes the request
static double twice(double x, Curve *f) { return 2 * f(x); }

int main(int argc, char **argv) {
  printf("slope %g\n", __enzyme_autodiff(twice, 2.0, enzyme_const, argc > 1 ? foreign() : cube));
}
#endif
