// Kernels whose threads work together through shared memory, barriers and shuffles.
//
// RUN: %simulate -mllvm -kinase-concurrent-kernels=false --counts %assemble | FileCheck %s
#include "harness.h"
#include "workloads.h"

int main() {
  // CHECK: gradient<Reduction<float>{{.*}} global_atomics=2 {{.*}} mallocs=0
  check<Reduction>(150);
  check<MatrixProduct, float>(18);
  check<MatrixProduct, double>(9);
  // CHECK: gradient<Stencil<float>{{.*}} mallocs=0
  check<Stencil>(70);
  check<NBody>(70);
  return check_done();
}
