// A request on the host stops with the source line, if CUDA fails or a derivative would be lost.
//
// REQUIRES: cuda-toolkit
// RUN: not %simt %s --keep %t 2>&1 | FileCheck %s --check-prefix=LAUNCH
// DEFINE: %{run} = %simulator %t/host-stops.host.bc %t/host-stops.device.bc 2>&1
// RUN: not env FAULT=1 %{run} | FileCheck %s --check-prefix=ROOM
// RUN: not env FAULT=2 %{run} | FileCheck %s --check-prefix=PAGEABLE
// RUN: not env FAULT=3 %{run} | FileCheck %s --check-prefix=DISGUISED
// RUN: not env FAULT=4 %{run} | FileCheck %s --check-prefix=QUEUED
// RUN: not env FAULT=5 %{run} | FileCheck %s --check-prefix=TOUCH
#include <cstdlib>
#include <kinase/kinase.h>

__global__ void square(float *x) { *x *= *x; }

void launch(float *x, int shared_bytes) {
  // LAUNCH: kinase: a call to CUDA has failed: invalid argument
  // LAUNCH-NEXT: in the derivative of 'square' at {{.*}}host-stops.cu:[[@LINE+3]]
  // PAGEABLE: kinase: the kernel is given memory that CUDA has not allocated
  // PAGEABLE-NEXT: at {{.*}}host-stops.cu:[[@LINE+1]]
  square<<<1, 1, shared_bytes>>>(x);
}

__global__ void staged(float *x) {
  extern __shared__ float pad[];
  pad[0] = *x;
  *x *= pad[0];
}

void too_large(float *x) {
  cudaFuncSetAttribute(staged, cudaFuncAttributeMaxDynamicSharedMemorySize, 200 << 10);
  // ROOM: kinase: the launch needs 409600 bytes of dynamic shared memory with their shadow
  // ROOM-NEXT: at {{.*}}host-stops.cu:[[@LINE+1]]
  staged<<<1, 1, 200 << 10>>>(x);
}

__global__ void shift(int *y, const int *x) { y[threadIdx.x] = threadIdx.x ? 0 : x[threadIdx.x]; }

void disguised(float *x) {
  int *words;
  cudaMalloc(&words, 2 * sizeof(int));
  // DISGUISED: kinase: the kernel copies integers from a block that may hold active floats
  shift<<<1, 2>>>(words, reinterpret_cast<int *>(x));
  cudaMemcpy(x, words, sizeof(int), cudaMemcpyDeviceToDevice);
}

__global__ void wipe_next(int *words, int *next) { words[atomicAdd(next, 1)] = 0; }

void queued(float *x) {
  int *next;
  cudaMalloc(&next, sizeof(int));
  cudaMemset(next, 0, sizeof(int));
  // QUEUED: kinase: the kernel writes integers to a block that may hold active floats
  wipe_next<<<1, 1>>>(reinterpret_cast<int *>(x), next);
}

int main() {
  float *x, on_host[2] = {};
  cudaMalloc(&x, 2 * sizeof(float));
  int fault = getenv("FAULT") ? atoi(getenv("FAULT")) : 0;
  if (fault == 0)
    __enzyme_autodiff((void *)launch, x, x + 1, 1 << 20);
  if (fault == 1)
    __enzyme_autodiff((void *)too_large, x, x + 1);
  if (fault == 2)
    __enzyme_autodiff((void *)launch, on_host + 0, on_host + 1, 0);
  if (fault == 3)
    __enzyme_autodiff((void *)disguised, x, x + 1);
  if (fault == 4)
    __enzyme_autodiff((void *)queued, x, x + 1);
  // TOUCH: kinase-simt: the host accesses the device's memory
  return *x == 0;
}
