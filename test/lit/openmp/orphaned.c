// The threads of a team can't make one gradient between them by each making the request.
//
// RUN: %clang -fopenmp -O1 -g %s -o %t
// RUN: env OMP_WAIT_POLICY=passive KMP_BLOCKTIME=0 not --crash %t 2>&1 | FileCheck %s
#include <kinase/kinase.h>

static void square(double *x) {
  // CHECK: kinase: the threads of a parallel region share the work of one gradient
  // CHECK-NEXT: in 'square' at {{.*}}orphaned.c:[[@LINE+2]]
  // CHECK: cure: make the request outside the region
#pragma omp for
  for (int i = 0; i < 2; i++)
    x[i] *= x[i];
}

int main(void) {
  double x[] = {1, 2}, dx[] = {1, 1};
#pragma omp parallel num_threads(2)
  __enzyme_autodiff(square, x, dx);
}
