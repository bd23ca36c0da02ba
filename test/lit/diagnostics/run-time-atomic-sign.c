// An atomic flip of the sign has no derivative, and a zero must not pass for an integer there.
//
// RUN: %clang -O0 -g %s -o %t && not --crash %t 2>&1 | FileCheck %s
// RUN: %clang -O2 -g %s -o %t && not --crash %t 2>&1 | FileCheck %s
#include <kinase/kinase.h>
#include <stdint.h>

static volatile int counting;

static double flipped(double x) {
  union {
    double real;
    uint64_t count;
  } cell = {x};
  if (counting)
    cell.count = counting;
  // CHECK: kinase: integer arithmetic on the bits of an active float has no derivative
  // CHECK-NEXT: in 'flipped' at {{.*}}sign.c:[[@LINE+1]]
  __atomic_fetch_xor(&cell.count, (uint64_t)1 << 63, __ATOMIC_SEQ_CST);
  return 3 * x + cell.real;
}

int main(void) { return __enzyme_autodiff(flipped, 0.0) != 2; }
