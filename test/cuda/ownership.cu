// A sum into a shadow is plain just where no other thread can have its address. The simulator
// would report a race if it were plain anywhere else.
//
// RUN: %simulate -mllvm -kinase-concurrent-kernels=false --counts %assemble | FileCheck %s
#include "harness.h"

using In = const float *;

/// With `y = x[i] * x[i]` for each `i` that a thread reads, the gradient tells how often it was.
static __device__ float square(In x, int i) { return x[i] * x[i]; }
static __device__ float both(In x, In z, int i) { return x[i] * x[i] + z[i] * z[i]; }
static __device__ float triple(In x, int i) {
  return square(x, 3 * i) + square(x, 3 * i + 1) + square(x, 3 * i + 2);
}
static __device__ float row(In x, int i, int n) {
  float sum = 0;
  for (int k = 0; k < n; k++)
    sum += square(x, i * n + k);
  return sum;
}
static __device__ float neighbours(In x, int i) { return square(x, i) + square(x, i + 1); }
static __device__ float broadcast(In x, In z, int i, int n) {
  return square(x, i) + square(z, i % n);
}

static __device__ float striding(In x, In z, int n) {
  float sum = 0;
  for (int i = thread_index(); i < n; i += gridDim.x * blockDim.x)
    sum += both(x, z, i);
  return sum;
}

#define KERNEL(name) extern "C" __global__ void name(In x, float *dx, In z, float *dz, int n)
#define GRADIENT(f, ...) __enzyme_autodiff((void *)f, x, dx, __VA_ARGS__)

KERNEL(flat) { GRADIENT(square, thread_index()); }
KERNEL(guarded) {
  if (int i = thread_index(); i < n)
    GRADIENT(both, z, dz, i);
}
KERNEL(strided) {
  for (int i = thread_index(); i < n; i += gridDim.x * blockDim.x)
    GRADIENT(both, z, dz, i);
}
KERNEL(strided_inside) { GRADIENT(striding, z, dz, n); }
KERNEL(fixed_block) { GRADIENT(square, int(blockIdx.x * 32 + threadIdx.x)); }
KERNEL(plane) {
  if (int column = thread_index(); column < n)
    GRADIENT(square, int(blockIdx.y * blockDim.y + threadIdx.y) * n + column);
}
KERNEL(unguarded_plane) { GRADIENT(square, int(blockIdx.y) * n + thread_index()); }
KERNEL(triples) { GRADIENT(triple, thread_index()); }
KERNEL(rows) { GRADIENT(row, thread_index(), n); }
KERNEL(pairs) { GRADIENT(neighbours, thread_index()); }
KERNEL(halves) { GRADIENT(square, thread_index() / 2); }
KERNEL(broadcasts) { GRADIENT(broadcast, z, dz, thread_index(), n); }
KERNEL(parameter) {
  for (int k = 0; k < n; k++)
    GRADIENT(square, 0);
}

struct Arrays {
  In x;
  float *dx;
  int n;
};

extern "C" __global__ void by_value(Arrays p) {
  if (int i = thread_index(); i < p.n)
    __enzyme_autodiff((void *)square, p.x, p.dx, i);
}

/// The parameter is also one of the outputs, so its running sum has to reach memory in between.
static __device__ void scale_all(In factor, float *y, int n) {
  for (int i = 0; i < n; i++)
    y[i] *= *factor;
}

extern "C" __global__ void in_place(float *y, float *dy, In factor, float *dfactor, int n) {
  __enzyme_autodiff((void *)scale_all, factor, dfactor, y, dy, n);
}

constexpr int size = 512;

/// `z` starts `gap` elements into `x`.
template <class Kernel, class Count>
void run(Kernel kernel, dim3 grid, dim3 block, int n, int gap, Count reads) {
  Array<float> x(size), dx(size);
  x.fill(samples(1));
  kernel<<<grid, block>>>(x, dx, x + gap, dx + gap, n);
  wait_for_kernel();
  for (int i = 0; i < size; i++)
    expect(dx[i], 2 * x[i] * reads(i), 1e-5, "dx", i);
}

int main() {
  // CHECK: flat: {{.*}} global_atomics=0
  run(flat, 3, 40, 0, 0, [](int i) { return i < 120; });
  // Launches with further dimensions repeat each index.
  // CHECK: flat: {{.*}} global_atomics=240
  run(flat, {3, 2}, 40, 0, 0, [](int i) { return 2 * (i < 120); });
  // CHECK: flat: {{.*}} global_atomics=240
  run(flat, 3, {40, 1, 2}, 0, 0, [](int i) { return 2 * (i < 120); });

  // Two arrays that just touch, and two that overlap.
  // CHECK: guarded: {{.*}} global_atomics=0
  run(guarded, 4, 32, 100, 100, [](int i) { return i < 200; });
  // CHECK: guarded: {{.*}} global_atomics=200
  run(guarded, 4, 32, 100, 99, [](int i) { return (i < 100) + (i >= 99 && i < 199); });
  // CHECK: strided: {{.*}} global_atomics=0
  run(strided, 2, 16, 100, 100, [](int i) { return i < 200; });
  // CHECK: strided: {{.*}} global_atomics=200
  run(strided, 2, 16, 100, 50, [](int i) { return (i < 100) + (i >= 50 && i < 150); });
  // CHECK: strided_inside: {{.*}} global_atomics=0
  run(strided_inside, 2, 16, 100, 100, [](int i) { return i < 200; });
  // CHECK: strided_inside: {{.*}} global_atomics=200
  run(strided_inside, 2, 16, 100, 99, [](int i) { return (i < 100) + (i >= 99 && i < 199); });

  // CHECK: fixed_block: {{.*}} global_atomics=0
  run(fixed_block, 2, 32, 0, 0, [](int i) { return i < 64; });
  // CHECK: fixed_block: {{.*}} global_atomics=66
  run(fixed_block, 2, 33, 0, 0, [](int i) { return (i < 65) + (i == 32); });
  // CHECK: plane: {{.*}} global_atomics=0
  run(plane, {2, 2}, {16, 3}, 20, 0, [](int i) { return i < 120; });
  // CHECK: unguarded_plane: {{.*}} global_atomics=64
  run(unguarded_plane, {2, 2}, 16, 20, 0, [](int i) { return (i < 32) + (i >= 20 && i < 52); });

  // CHECK: triples: {{.*}} global_atomics=0
  run(triples, 2, 32, 0, 0, [](int i) { return i < 192; });
  // CHECK: rows: {{.*}} global_atomics=0
  run(rows, 2, 32, 7, 0, [](int i) { return i < 448; });
  // CHECK: pairs: {{.*}} global_atomics=128
  run(pairs, 2, 32, 0, 0, [](int i) { return (i < 64) + (i >= 1 && i < 65); });
  // CHECK: halves: {{.*}} global_atomics=32
  run(halves, 2, 32, 0, 0, [](int i) { return 2 * (i < 32); });
  // CHECK: broadcasts: {{.*}} global_atomics=64
  run(broadcasts, 2, 32, 8, 64, [](int i) { return i < 64 ? 1 : i < 72 ? 8 : 0; });

  // One atomic for each warp, full or not, however long the loop.
  // CHECK: parameter: warps=6 global_atomics=6
  run(parameter, 2, 70, 5, 0, [](int i) { return i == 0 ? 700 : 0; });

  Array<float> y(4), dy(4);
  y.fill([](int i) { return i + 1; });
  // CHECK: by_value: {{.*}} global_atomics=0
  by_value<<<1, 32>>>({y, dy, 4});
  wait_for_kernel();
  expect(dy[3], 8, 0, "dy", 3);

  // y becomes {y0 y1, y1 y1, y2 y1 y1, y3 y1 y1}.
  dy.fill([](int) { return 1; });
  in_place<<<1, 1>>>(y, dy, y + 1, dy + 1, 4);
  wait_for_kernel();
  expect(dy[1], 1 + 2 * 2 * (1 + 3 + 4), 0, "dy", 1);
  return check_done();
}
