// Kernels whose threads share nothing but their inputs.
//
// RUN: %simulate -mllvm -kinase-concurrent-kernels=false --counts %assemble | FileCheck %s
#include "harness.h"
#include "workloads.h"

int main() {
  // CHECK: gradient<Elementwise<float>{{.*}} global_atomics=0 shared_atomics=0 mallocs=0
  // CHECK: gradient<Elementwise<double>{{.*}} global_atomics=0 shared_atomics=0 mallocs=0
  check<Elementwise>(150);
  // CHECK: gradient<Gather<float>{{.*}} global_atomics=150
  check<Gather>(150);
  // CHECK: gradient<SharedScalar<float>{{.*}} warps=4 global_atomics=4 {{.*}} mallocs=0
  check<SharedScalar>(300);
  // One sum for the rate in each of 6 warps, and none for the cells. Their 324 seeds are taken by
  // exchanges, as nothing shows that two threads don't store to one neighbour.
  // CHECK: gradient<LatticeBoltzmann<float>{{.*}} global_atomics=330 shared_atomics=0 mallocs=0
  check<LatticeBoltzmann>(6);
  // CHECK: gradient<TableLookup<float>{{.*}} mallocs=0
  check<TableLookup>(50);
  return check_done();
}
