// Reverse mode can't leave a gradient in the shadow of a block that the function finds through a
// pointer in memory and frees.
//
// RUN: %clang -O0 -g %s -o %t && not --crash %t 2>&1 | FileCheck %s
// RUN: %clang -O2 -g %s -o %t && not --crash %t 2>&1 | FileCheck %s
#include <kinase/kinase.h>
#include <stdlib.h>

static double consume(double **block) {
  double square = **block * **block;
  // CHECK: kinase: the function frees a block of the caller's whose shadow holds a seed or a gradient
  // CHECK-NEXT: in 'consume' at {{.*}}block.c:[[@LINE+2]]
  // CHECK-NEXT: cure: write into the block instead of freeing it
  free(*block);
  return square;
}

int main(void) {
  double *block = calloc(8, sizeof *block), *shadow = calloc(8, sizeof *shadow);
  *block = 3;
  __enzyme_autodiff(consume, &block, &shadow);
}
