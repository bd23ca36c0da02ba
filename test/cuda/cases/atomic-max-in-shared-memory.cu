// The largest square in a block, found by an integer atomic maximum on its bits in shared memory.
//
// REQUIRES: cuda-toolkit
// RUN: %simt %s --assemble
#define DEVICE __attribute__((device))

template <class... A> DEVICE void __enzyme_autodiff(void *, A...);

DEVICE void largest_square(const float *x, float *y) {
  __attribute__((shared)) float top;
  int i = __nvvm_read_ptx_sreg_tid_x();
  if (i == 0)
    top = 0;
  __syncthreads();
  __nvvm_atom_max_gen_i((int *)&top, __builtin_bit_cast(int, x[i] * x[i]));
  __syncthreads();
  y[i] = top;
}

__attribute__((global)) void gradient(const float *x, float *dx, float *y, float *dy) {
  __enzyme_autodiff((void *)largest_square, x, dx, y, dy);
}

int main() {
  constexpr int n = 64;
  float *x;
  cudaMallocManaged(&x, 4 * n * sizeof(float));
  float *dx = x + n, *y = dx + n, *dy = y + n;
  for (int i = 0; i < n; i++)
    x[i] = 1 + (i * 5 + 3) % n, dx[i] = 0, dy[i] = i + 1;
  gradient<<<1, n>>>(x, dx, y, dy);
  cudaDeviceSynchronize();
  int wrong = 0;
  for (int i = 0; i < n; i++)
    wrong += y[i] != n * n || dx[i] != (x[i] == n ? n * n * (n + 1) : 0);
  return wrong;
}
