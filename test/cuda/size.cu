// The code of a gradient does not grow with the trip counts of its loops, nor with its arrays.
//
// RUN: %device -O2 -DN=100003 -S %s -o - | wc -l > %t.small
// RUN: %device -O2 -DN=100000003 -S %s -o - | wc -l > %t.large
// RUN: diff %t.small %t.large
#include "device.h"

__device__ void steps(const float *x, float *y) {
  float v = 0;
  for (int k = 0; k < N; k++)
    v = v * v + x[size_t(k) * N + thread_index()];
  y[thread_index()] = v;
}

__global__ void gradient(const float *x, float *dx, float *y, float *dy) {
  __enzyme_autodiff((void *)steps, x, dx, y, dy);
}
