// What a GPU derivative can't do is refused at its line, with a cure.
//
// RUN: not %device -O2 -g -fno-caret-diagnostics -S %s -o %t.ptx 2>&1 | \
// RUN:   FileCheck %s --implicit-check-not=error:
#include "device.h"

#define GRADIENT_OF(f)                                                                             \
  __global__ void f##_gradient(float *x, float *dx) { __enzyme_autodiff((void *)f, x, dx); }

__device__ void assembly(float *x) {
  // CHECK: refusals.cu:[[@LINE+1]]:{{.*}} error: {{.*}}inline assembly in 'assembly' works on active data
  asm("testp.finite.f32 p, %1; selp.f32 %0, %1, 0f00000000, p;" : "=f"(x[1]) : "f"(x[0]));
}
GRADIENT_OF(assembly)

__device__ void largest(float *x) {
  // CHECK: refusals.cu:[[@LINE+1]]:{{.*}} error: {{.*}}an atomic update works on active data
  __nvvm_atom_max_gen_i(reinterpret_cast<int *>(x + 1), __builtin_bit_cast(int, x[0] * x[0]));
}
GRADIENT_OF(largest)

// A CPU differentiates this loop, but a GPU's threads would race on the shadow.
__device__ void swapped_in(float *x) {
  for (int old = 0, assumed = 1; assumed != old;) {
    assumed = old;
    int product = __builtin_bit_cast(int, __builtin_bit_cast(float, old) * x[1]);
    // CHECK: refusals.cu:[[@LINE+1]]:{{.*}} error: {{.*}}an atomic update works on active data
    old = __nvvm_atom_cas_gen_i(reinterpret_cast<int *>(x), assumed, product);
  }
}
GRADIENT_OF(swapped_in)

__device__ void fenced(float *x) {
  x[0] *= x[1];
  // CHECK: refusals.cu:[[@LINE+2]]:{{.*}} error: {{.*}}can't retrace this way of synchronising threads
  // CHECK: cure: use __syncthreads() or __syncwarp()
  __nvvm_membar_gl();
}
GRADIENT_OF(fenced)

// As the grid barrier of cooperative groups does.
__device__ unsigned arrived;
__device__ void across_blocks(float *x) {
  x[blockIdx.x] *= 2;
  for (unsigned count = 0; count < gridDim.x;)
    // CHECK: refusals.cu:[[@LINE+1]]:{{.*}} error: {{.*}}can't retrace this way of synchronising threads
    asm volatile("ld.acquire.gpu.u32 %0, [%1];" : "=r"(count) : "l"(&arrived) : "memory");
}
GRADIENT_OF(across_blocks)

__device__ void in_step(float *x) {
  // CHECK: refusals.cu:[[@LINE+1]]:{{.*}} error: {{.*}}active data is read as volatile
  x[0] += static_cast<volatile float *>(x)[1];
}
GRADIENT_OF(in_step)

__device__ float scratch[32];
__device__ void through_global(float *x) {
  // CHECK: refusals.cu:[[@LINE+2]]:{{.*}} error: {{.*}}passes through the device variable 'scratch'
  // CHECK: cure: make the request on the host, or pass its address
  scratch[threadIdx.x] = x[0];
  x[1] = scratch[0];
}
GRADIENT_OF(through_global)

__device__ void running_total(float *x) {
  // CHECK: refusals.cu:[[@LINE+1]]:{{.*}} error: {{.*}}the result of an atomic sum is used
  x[2] = __nvvm_atom_add_gen_f(x, x[1]);
}
GRADIENT_OF(running_total)

__device__ void by_halves(float *x) {
  auto bits = __builtin_bit_cast(unsigned long, double(x[0]));
  // CHECK: error: {{.*}}threads exchange a piece of an active float
  unsigned long high = unsigned(__shfl_sync(~0U, int(bits >> 32), 0));
  x[1] = __builtin_bit_cast(double, high << 32);
}
GRADIENT_OF(by_halves)

__device__ void staged(float *x) {
  extern __shared__ float pad[];
  pad[threadIdx.x] = x[0];
  __syncthreads();
  x[1 + threadIdx.x] = pad[threadIdx.x ^ 1];
}
__global__ void too_little_room(float *x, float *dx, void **tape) {
  // CHECK: refusals.cu:[[@LINE+1]]:{{.*}} error: {{.*}}split modes can't record shared memory
  *tape = __enzyme_augmentfwd((void *)staged, x, dx);
  // CHECK: refusals.cu:{{.*}} error: {{.*}}dynamic shared memory has room for only one derivative
  __enzyme_autodiff((void *)staged, enzyme_width, 2, x, dx, dx + 64);
}

__device__ void scratch_pad(float *x) {
  __shared__ float pad[64];
  pad[threadIdx.x] = x[0];
  __syncwarp();
  x[1 + threadIdx.x] = pad[threadIdx.x ^ 1];
}
__global__ void first_warp_only(float *x, float *dx) {
  if (threadIdx.x < 32)
    // CHECK: refusals.cu:[[@LINE+1]]:{{.*}} error: {{.*}}not all threads may make this request
    __enzyme_autodiff((void *)scratch_pad, x, dx);
  __syncthreads();
}
