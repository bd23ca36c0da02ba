// Squares a tile that it reads with inline PTX through a 32-bit shared address. The gradient is 2x.
//
// REQUIRES: cuda-toolkit
// RUN: %simt %s --assemble
#include <cstdio>
#include <kinase/kinase.h>

__device__ void square(const float *x, float *y) {
  __shared__ float tile[32];
  tile[threadIdx.x] = x[threadIdx.x];
  __syncthreads();
  unsigned address = __cvta_generic_to_shared(tile + threadIdx.x);
  float v;
  asm volatile("ld.shared.f32 %0, [%1];" : "=f"(v) : "r"(address) : "memory");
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
