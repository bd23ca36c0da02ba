// The plugin leaves a module without requests as it is, and so do the printers.
//
// RUN: clang -O0 -I%root/include -S -emit-llvm %s -o %t.plain.ll
// RUN: %clang -O0 -S -emit-llvm %s -o - | diff %t.plain.ll -
// RUN: opt -S %t.plain.ll -o %t.same.ll
// RUN: %opt -passes='kinase,print<kinase-types>,print<kinase-activity>' -S %t.plain.ll | \
// RUN:   diff %t.same.ll -
// RUN: clang -O2 -g -I%root/include -S -emit-llvm %s -o %t.plain.ll
// RUN: %clang -O2 -g -S -emit-llvm %s -o - | diff %t.plain.ll -
#include <kinase/kinase.h>
#include <math.h>
#include <stdlib.h>

static double wave(double x) { return sin(x) * fmax(x, 1); }

double *waves(double *old, const double *x, long n, long extent) {
  double *y = realloc(old, n * sizeof *y);
  for (long i = 0; i < n; i++)
    y[i] = wave(x[extent == 1 ? 0 : i]);
  return y;
}
