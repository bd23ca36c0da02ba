// The table of borrowed shadows says when it is out of memory.
//
// RUN: %clang -O2 %s -o %t && not --crash %t 2>&1 | FileCheck %s
#include <kinase/kinase.h>
#include <stdlib.h>
#include <sys/resource.h>

// CHECK: kinase: out of memory for {{the derivatives of memory without a shadow|a block and its}}
// CHECK-NEXT: cure:
static double spread(double x, double *scratch, long n) {
  for (long i = 0; i < n; i++)
    scratch[i] = x * i;
  return scratch[n / 2];
}

int main(int argc, char **argv) {
  long n = (long)argc << 25;
  double *scratch = malloc(n * sizeof *scratch);
  setrlimit(RLIMIT_AS, &(struct rlimit){384 << 20, 384 << 20});
  return __enzyme_fwddiff(spread, 1.0, 1.0, enzyme_const, scratch, n) > 0;
}
