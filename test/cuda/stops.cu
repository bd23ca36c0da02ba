// A launch that gives a derivative too little memory stops with the cure.
//
// RUN: not %simulate -DHEAP 2>&1 | FileCheck %s --check-prefix=HEAP
// RUN: not %simulate 2>&1 | FileCheck %s --check-prefix=SHARED
#include "device.h"

// HEAP: stopped the kernel: kinase: the device's heap is too small for the tape
// HEAP-NEXT: cure: raise it with cudaDeviceSetLimit(cudaLimitMallocHeapSize
__device__ void iterated(double *x, int n) {
  for (int k = 0; k < n; k++)
    *x *= *x;
}

// SHARED: stopped the kernel: kinase: the launch leaves no room for the shadow of dynamic shared
// SHARED: cure: round its bytes up to a multiple of 8, and ask for twice that
__device__ void reversed(double *x, int n) {
  extern __shared__ double staged[];
  staged[threadIdx.x] = x[threadIdx.x];
  __syncthreads();
  x[threadIdx.x] = staged[n - 1 - threadIdx.x];
}

template <void f(double *, int)> __global__ void gradient(double *x, double *dx, int n) {
  __enzyme_autodiff((void *)f, x, dx, n);
}

int main() {
  Array<double> x(8), dx(8);
#ifdef HEAP
  cudaDeviceSetLimit(cudaLimitMallocHeapSize, 4096);
  gradient<iterated><<<1, 1>>>(x, dx, 1000);
#else
  gradient<reversed><<<1, 8, 8 * sizeof(double)>>>(x, dx, 8);
#endif
}
