// Each thread squares four floats that it fetches as one int4 with __ldg. The gradient is 2x.
//
// REQUIRES: cuda-toolkit
// RUN: %simt %s --assemble
#include <cstdio>
#include <kinase/kinase.h>

__device__ void square(const float *x, float *y) {
  int4 bits = __ldg(reinterpret_cast<const int4 *>(x) + threadIdx.x);
  float v[4];
  memcpy(v, &bits, sizeof v);
  for (int i = 0; i < 4; i++)
    y[4 * threadIdx.x + i] = v[i] * v[i];
}

__global__ void gradient(const float *x, float *dx, float *y, float *dy) {
  __enzyme_autodiff((void *)square, enzyme_dup, x, dx, enzyme_dup, y, dy);
}

int main() {
  float *m;
  cudaMallocManaged(&m, 32 * sizeof(float));
  for (int i = 0; i < 8; i++)
    m[i] = 3, m[8 + i] = 0, m[16 + i] = 0, m[24 + i] = 1;
  gradient<<<1, 2>>>(m, m + 8, m + 16, m + 24);
  cudaDeviceSynchronize();
  std::printf("y = %g, dx = %g (9 and 6 are right)\n", m[16], m[8]);
  return m[8] != 6;
}
