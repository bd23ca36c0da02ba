// A broadcast by an indexed shuffle, for a GPU older than sm_70.
//
// REQUIRES: cuda-toolkit
// RUN: %simt %s --assemble
// RUN: %device --cuda-gpu-arch=sm_61 --no-cuda-gpu-arch=sm_80 -O2 -DONLY_KERNELS -S %s -o - | FileCheck %s --implicit-check-not=match. --implicit-check-not=activemask
// CHECK: .target sm_61
#define DEVICE __attribute__((device))

template <class... A> DEVICE void __enzyme_autodiff(void *, A...);

DEVICE void scale_by_first(const float *x, float *y) {
  int i = __nvvm_read_ptx_sreg_tid_x();
  y[i] = x[i] * __nvvm_shfl_sync_idx_f32(~0u, x[i], 0, 31);
}

__attribute__((global)) void gradient(const float *x, float *dx, float *y, float *dy) {
  __enzyme_autodiff((void *)scale_by_first, x, dx, y, dy);
}

#ifndef ONLY_KERNELS
int main() {
  constexpr int n = 32;
  float *x;
  cudaMallocManaged(&x, 4 * n * sizeof(float));
  float *dx = x + n, *y = dx + n, *dy = y + n;
  for (int i = 0; i < n; i++)
    x[i] = 1 + (i * 5 + 3) % n, dx[i] = 0, dy[i] = i + 1;
  gradient<<<1, n>>>(x, dx, y, dy);
  cudaDeviceSynchronize();
  float of_first = 0;
  for (int i = 0; i < n; i++)
    of_first += (i + 1) * x[i];
  int wrong = 0;
  for (int i = 0; i < n; i++)
    wrong += dx[i] != (i + 1) * x[0] + (i == 0 ? of_first : 0);
  return wrong;
}
#endif
