// A sum of squares over one warp. After the butterfly every lane holds the total, and all of them
// store it to the same shared word. The gradient is 2x.
//
// REQUIRES: cuda-toolkit
// RUN: %simt %s --assemble
#include <cstdio>
#include <kinase/kinase.h>

__device__ void sum_of_squares(const float *x, float *y) {
  __shared__ float total;
  float v = x[threadIdx.x] * x[threadIdx.x];
  for (int step = 16; step; step /= 2)
    v += __shfl_xor_sync(~0u, v, step);
  total = v;
  __syncthreads();
  if (threadIdx.x == 0)
    *y = total;
}

__global__ void gradient(const float *x, float *dx, float *y, float *dy) {
  __enzyme_autodiff((void *)sum_of_squares, enzyme_dup, x, dx, enzyme_dup, y, dy);
}

int main() {
  float *m;
  cudaMallocManaged(&m, 66 * sizeof(float));
  for (int i = 0; i < 32; i++)
    m[i] = 3, m[32 + i] = 0;
  m[64] = 0, m[65] = 1;
  gradient<<<1, 32>>>(m, m + 32, m + 64, m + 65);
  cudaDeviceSynchronize();
  std::printf("y = %g, dx = %g (288 and 6 are right)\n", m[64], m[32]);
  return m[32] != 6;
}
