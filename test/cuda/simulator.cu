// The simulator finds planted faults, under any schedule.
//
// RUN: %simulate -gline-tables-only --keep %t --schedules 6 | FileCheck %s --check-prefix=CLEAN
// DEFINE: %{run} = %simulator %t/simulator.host.bc %t/simulator.device.bc 2>&1
// RUN: not env FAULT=0 %{run} | FileCheck %s --check-prefix=GLOBAL
// RUN: not env FAULT=1 %{run} | FileCheck %s --check-prefix=SHARED
// RUN: not env FAULT=2 %{run} | FileCheck %s --check-prefix=WARP
// RUN: not env FAULT=3 %{run} | FileCheck %s --check-prefix=BOUNDS
// RUN: not env FAULT=4 %{run} | FileCheck %s --check-prefix=DEADLOCK
#include "device.h"

extern "C" char *getenv(const char *);

__global__ void kernel(float *total, int fault) {
  __shared__ float ring[64];
  int t = threadIdx.x;
  // The gradient of a shared parameter, with the atomic forgotten. Its threads are in two blocks.
  // GLOBAL: race in global memory between
  // GLOBAL-NEXT: a write by thread (0, 0, 0) of block {{.*}}simulator.cu:[[@LINE+3]]
  // GLOBAL-NEXT: a read by thread (0, 0, 0) of block {{.*}}simulator.cu:[[@LINE+2]]
  if (fault == 0 && t == 0)
    total[1] += 1;

  // SHARED: race in shared memory between
  ring[t] = t;
  if (fault != 1)
    __syncthreads();
  float v = ring[63 - t];
  __syncthreads();

  // A shuffle does not order memory, but a warp barrier does.
  // WARP: race in shared memory between
  ring[t] = v;
  v += __shfl_xor_sync(~0U, v, 1);
  if (fault != 2)
    __syncwarp();
  v += ring[t ^ 1];

  // DEADLOCK: deadlock: thread {{.*}} for lanes that don't come
  if (fault == 4 && t == 5)
    __syncwarp();
  __syncthreads();

  // BOUNDS: an atomic by thread {{.*}} is out of bounds
  atomicAdd(total + (fault == 3 ? 2 : 0), v);
  if (t == 7 && blockIdx.x == 1)
    printf("%s %d of %.1f\n", "thread", t, 2.5);
}

int main() {
  Array<float> total(2);
  const char *fault = getenv("FAULT");
  kernel<<<2, 64>>>(total, fault ? *fault - '0' : -1);
  // CLEAN: thread 7 of 2.5
  // CLEAN: total 12096
  printf("total %.0f\n", total[0]);
}
