// The threads' arenas serve all regions of a request, and a repeated gradient calls no allocator.
// Threads that have to take turns are remarked on.
//
// RUN: %clang -fopenmp -O2 -Rpass=kinase %s -Wl,--wrap=malloc -lm -o %t 2>&1 | \
// RUN:   FileCheck %s --check-prefix=REMARK
// RUN: env OMP_WAIT_POLICY=passive KMP_BLOCKTIME=0 %t | FileCheck %s
#include <kinase/kinase.h>
#include <math.h>
#include <stdio.h>

enum { Cells = 2000, Steps = 200 };
static _Atomic int allocations;

// NOLINTBEGIN(bugprone-reserved-identifier)
void *__real_malloc(size_t bytes);
void *__wrap_malloc(size_t bytes) {
  allocations++;
  return __real_malloc(bytes);
}
// NOLINTEND(bugprone-reserved-identifier)

static void iterate(double *x) {
  for (int step = 0; step < Steps; step++)
#pragma omp parallel for num_threads(2)
    for (int i = 0; i < Cells; i++)
      x[i] = sin(x[i]);
}

static void widen(const long double *from, long double *to) {
  // REMARK: memory.c:[[@LINE+1]]:{{.*}} remark: the threads of this region take turns
#pragma omp parallel for
  for (int i = 0; i < Cells; i++)
    to[i] = from[i / 2];
}

void widen_gradient(long double *from, long double *to) {
  __enzyme_autodiff(widen, from, from + Cells, to, to + Cells);
}

int main(void) {
  static double x[Cells], dx[Cells];
  // The three arenas may swap their chunks for a few rounds.
  for (int round = 0; round < 8; round++) {
    allocations = 0;
    __enzyme_autodiff(iterate, x, dx);
    printf("round %d: %s\n", round, allocations > 30 ? "many" : allocations ? "few" : "none");
  }
  // CHECK: round 0: few
  // CHECK: round 7: none
}
