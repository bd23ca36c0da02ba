// Enzyme's flags parse, three of them have an effect, and one is refused.
//
// RUN: %clang -fplugin=%plugin %s -o %t -mllvm -enzyme-strong-zero -mllvm -enzyme-runtime-error \
// RUN:   -mllvm -enzyme-loose-types=1 -mllvm -enzyme-inline-count=20 -mllvm -enzyme-print=0 \
// RUN:   -mllvm -enzyme-max-type-offset=1000 -mllvm -enzyme-coalese \
// RUN:   -mllvm -enzyme-post-opt-level=2 -mllvm -enzyme-zero-cache -mllvm -enzyme-noalias=0
// RUN: %t | FileCheck %s
// RUN: not --crash %t far 2>&1 | FileCheck %s --check-prefix=REACHED
// RUN: %clang -fplugin=%plugin -S -emit-llvm %s -o - -mllvm -enzyme-enable=0 | \
// RUN:   grep 'call.*__enzyme_fwddiff'
// RUN: not %clang -fplugin=%plugin -c %s -o %t.o -mllvm -enzyme-truncate-all=64to32 2>&1 | \
// RUN:   grep 'error: kinase: -enzyme-truncate-all'
#include <kinase/kinase.h>
#include <math.h>
#include <stdio.h>

__attribute__((weak)) double replaceable(double x) { return x; }

static double f(double x, double y, double k) { return y > 1 ? replaceable(y) : x * k + 3 * y; }

// CHECK: 3.0
// REACHED: kinase: {{.*}}'replaceable'
int main(int argc, char **argv) {
  printf("%.1f\n", __enzyme_fwddiff(f, 1.0, 0.0, 1.0 * argc, 1.0, enzyme_const, INFINITY));
}
