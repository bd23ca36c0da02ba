// Multiplies mirrored elements, with the block barrier of cooperative groups. The gradient is 6.
//
// REQUIRES: cuda-toolkit
// RUN: %simt %s --assemble
#include <cooperative_groups.h>
#include <cstdio>
#include <kinase/kinase.h>

__device__ void mirror(const float *x, float *y) {
  __shared__ float tile[2];
  tile[threadIdx.x] = x[threadIdx.x];
  cooperative_groups::this_thread_block().sync();
  y[threadIdx.x] = tile[0] * tile[1];
}

__global__ void gradient(const float *x, float *dx, float *y, float *dy) {
  __enzyme_autodiff((void *)mirror, enzyme_dup, x, dx, enzyme_dup, y, dy);
}

int main() {
  float *m;
  cudaMallocManaged(&m, 8 * sizeof(float));
  for (int i = 0; i < 2; i++)
    m[i] = 3, m[2 + i] = 0, m[4 + i] = 0, m[6 + i] = 1;
  gradient<<<1, 2>>>(m, m + 2, m + 4, m + 6);
  cudaDeviceSynchronize();
  std::printf("dx = %g (6 is right)\n", m[2]);
  return m[2] != 6;
}
