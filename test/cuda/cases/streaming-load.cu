// Squares an array that it reads with the streaming load __ldcs. The gradient is 2x.
//
// REQUIRES: cuda-toolkit
// RUN: %simt %s --assemble
#include <cstdio>
#include <kinase/kinase.h>

__device__ void square(const float *x, float *y) {
  float v = __ldcs(x + threadIdx.x);
  y[threadIdx.x] = v * v;
}

__global__ void gradient(const float *x, float *dx, float *y, float *dy) {
  __enzyme_autodiff((void *)square, enzyme_dup, x, dx, enzyme_dup, y, dy);
}

int main() {
  float *m;
  cudaMallocManaged(&m, 4 * sizeof(float));
  m[0] = 3, m[1] = 0, m[2] = 0, m[3] = 1;
  gradient<<<1, 1>>>(m, m + 1, m + 2, m + 3);
  cudaDeviceSynchronize();
  std::printf("y = %g, dx = %g (9 and 6 are right)\n", m[2], m[1]);
  return m[1] != 6;
}
