// Multiplies mirrored elements through a static shared tile of 32 KiB. The gradient is 2x here.
//
// REQUIRES: cuda-toolkit
// RUN: %simt %s --assemble
#include <cstdio>
#include <kinase/kinase.h>

constexpr int Size = 8192;

__device__ void mirror(const float *x, float *y) {
  __shared__ float tile[Size];
  for (int i = threadIdx.x; i < Size; i += blockDim.x)
    tile[i] = x[i];
  __syncthreads();
  for (int i = threadIdx.x; i < Size; i += blockDim.x)
    y[i] = tile[i] * tile[Size - 1 - i];
}

__global__ void gradient(const float *x, float *dx, float *y, float *dy) {
  __enzyme_autodiff((void *)mirror, enzyme_dup, x, dx, enzyme_dup, y, dy);
}

int main() {
  float *x;
  cudaMallocManaged(&x, 4 * Size * sizeof(float));
  float *dx = x + Size, *y = dx + Size, *dy = y + Size;
  for (int i = 0; i < Size; i++)
    x[i] = 3, dx[i] = 0, y[i] = 0, dy[i] = 1;
  gradient<<<1, 256>>>(x, dx, y, dy);
  cudaDeviceSynchronize();
  std::printf("dx = %g (6 is right)\n", dx[0]);
  return dx[0] != 6;
}
