// An object needs no marker, entry point or library of Kinase's, and two of them link together.
//
// DEFINE: %{check} = llvm-nm --extern-only %t.o | FileCheck %s --implicit-check-not=enzyme \
// DEFINE:   --implicit-check-not='{{ U [kK]inase}}'
// RUN: %clang -O0 -DSLOPE=first -c %s -o %t.o && %{check}
// RUN: %clang -O2 -DSLOPE=first -c %s -o %t.o && %{check}
// RUN: %clang -O2 -DSLOPE=second -DMAIN -c %s -o %t.main.o
// RUN: clang %t.o %t.main.o -lm -o %t && %t | FileCheck %s --check-prefix=RESULT
#include <kinase/kinase.h>
#include <math.h>
#include <stdio.h>

#ifndef SLOPE
#define SLOPE first
#endif

static double weight(double x) { return x; }
__attribute__((used)) static void *__enzyme_inactivefn = weight;

// Only the last term varies, with the slope digamma(x).
static double model(double x, int n) {
  double y = x;
  for (int i = 0; i < n; i++)
    y = sqrt(y * y);
  return weight(x) + __enzyme_ignore_derivatives(x) + lgamma(y);
}

// CHECK: T first
double SLOPE(double x, int n) {
  int copied = enzyme_const;
  return __enzyme_autodiff(model, enzyme_out, x, copied, n) +
         __enzyme_fwddiff(model, enzyme_runtime_activity, &enzyme_dup, x, 1.0, n);
}

#ifdef MAIN
double first(double x, int n);

// Twice digamma(1) and twice digamma(2), from Euler's constant.
// RESULT: -1.154431 0.845569
int main(void) { printf("%f %f\n", first(1, 10000), second(2, 10000)); }
#endif
