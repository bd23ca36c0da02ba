// What has no derivative is refused at its line, with a cure.
//
// RUN: not %clang -O0 -g -fno-caret-diagnostics -c %s -o %t.o 2>&1 | \
// RUN:   FileCheck %s --implicit-check-not=error:
// RUN: not %clang -O2 -g -fno-caret-diagnostics -c %s -o %t.o 2>&1 | \
// RUN:   FileCheck %s --implicit-check-not=error:
#include <kinase/kinase.h>
#include <setjmp.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#define SLOPE_OF(f)                                                                                \
  double f##_slope(double x) { return __enzyme_autodiff(f, x); }

static double scrambled(double x) {
  uint64_t bits;
  memcpy(&bits, &x, sizeof x);
  // CHECK: obstacles.c:[[@LINE+2]]:{{.*}} error: {{.*}}integer arithmetic on the bits of an active float
  // CHECK: cure: use floating-point operations
  bits *= 3;
  memcpy(&x, &bits, sizeof x);
  return x;
}
SLOPE_OF(scrambled)

static double scanned(double x) {
  // CHECK: obstacles.c:[[@LINE+2]]:{{.*}} error: {{.*}}scanf' reads input over active data
  // CHECK: cure: read into a variable of its own
  scanf("%lf", &x);
  return x;
}
SLOPE_OF(scanned)

__attribute__((weak)) double replaceable(double x) { return x * x; }
// CHECK: obstacles.c:[[@LINE+1]]:{{.*}} error: {{.*}}'replaceable', which is weak
static double calls_weak(double x) { return replaceable(x); }
SLOPE_OF(calls_weak)

static jmp_buf place;
// CHECK: obstacles.c:[[@LINE+2]]:{{.*}} error: {{.*}}can't retrace the jumps of setjmp
// CHECK: cure: use return values or exceptions
static double jumps(double x) { return setjmp(place) ? x : x * x; }
SLOPE_OF(jumps)

// CHECK: obstacles.c:[[@LINE+2]]:{{.*}} error: {{.*}}a request is made from inside the function that it differentiates
// CHECK: cure: move the request out of the recursion
double itself(double x) { return x * __enzyme_autodiff(itself, x); }

static void copy(void *to, const void *from, size_t bytes) {
  // CHECK: obstacles.c:[[@LINE+2]]:{{.*}} error: {{.*}}nothing shows the type of byte 0
  // CHECK: cure: copy the data through pointers of its real type
  memcpy(to, from, bytes);
}
void copy_gradient(void *to, void *dto, void *from, void *dfrom, size_t bytes) {
  __enzyme_autodiff(copy, to, dto, from, dfrom, bytes);
}
