// The little of CUDA's headers that the tests use. With -nocudainc they then compile quickly, and
// without a toolkit.
#ifndef KINASE_TEST_DEVICE_H
#define KINASE_TEST_DEVICE_H

#ifdef __CLANG_CUDA_RUNTIME_WRAPPER_H__
#include <stdio.h>
#else
#define __host__ __attribute__((host))
#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))

#include <__clang_cuda_builtin_vars.h>

using size_t = __SIZE_TYPE__;

struct dim3 {
  unsigned x, y, z;
  constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
};

enum cudaError_t { cudaSuccess };
enum cudaLimit { cudaLimitMallocHeapSize = 2 };

extern "C" {
int printf(const char *, ...);
cudaError_t cudaMallocManaged(void **, size_t, unsigned = 1);
cudaError_t cudaFree(void *);
cudaError_t cudaDeviceSynchronize();
cudaError_t cudaGetLastError();
cudaError_t cudaDeviceSetLimit(cudaLimit, size_t);
cudaError_t cudaLaunchKernel(const void *, dim3, dim3, void **, size_t, void *);
unsigned __cudaPushCallConfiguration(dim3, dim3, size_t = 0, void * = nullptr);
int cudaConfigureCall(dim3, dim3, size_t = 0, void * = nullptr);
__device__ void *malloc(size_t);
__device__ void free(void *);
__device__ int printf(const char *, ...);
}

#define MATH(name)                                                                                 \
  extern "C" double name(double);                                                                  \
  extern "C" __device__ double __nv_##name(double);                                                \
  extern "C" __device__ float __nv_##name##f(float);                                               \
  static inline __device__ double name(double x) { return __nv_##name(x); }                        \
  static inline __device__ float name(float x) { return __nv_##name##f(x); }
MATH(sin)
MATH(cos)
MATH(exp)
MATH(tanh)
MATH(sqrt)

#define SHUFFLE(name, mode, Step, clamp)                                                           \
  inline __device__ int name(unsigned mask, int v, Step step, int width = 32) {                    \
    return __nvvm_shfl_sync_##mode##_i32(mask, v, step, (32 - width) << 8 | (clamp));              \
  }                                                                                                \
  inline __device__ float name(unsigned mask, float v, Step step, int width = 32) {                \
    return __nvvm_shfl_sync_##mode##_f32(mask, v, step, (32 - width) << 8 | (clamp));              \
  }                                                                                                \
  inline __device__ double name(unsigned mask, double v, Step step, int width = 32) {              \
    int halves[2];                                                                                 \
    __builtin_memcpy(halves, &v, sizeof v);                                                        \
    for (int &half : halves)                                                                       \
      half = name(mask, half, step, width);                                                        \
    return __builtin_bit_cast(double, halves);                                                     \
  }
SHUFFLE(__shfl_sync, idx, int, 31)
SHUFFLE(__shfl_up_sync, up, unsigned, 0)
SHUFFLE(__shfl_down_sync, down, unsigned, 31)
SHUFFLE(__shfl_xor_sync, bfly, int, 31)

inline __device__ void __syncwarp(unsigned mask = ~0U) { __nvvm_bar_warp_sync(mask); }
inline __device__ int __syncthreads_or(int vote) { return __nvvm_bar0_or(vote); }
inline __device__ void __threadfence() { __nvvm_membar_gl(); }
inline __device__ float atomicAdd(float *p, float v) { return __nvvm_atom_add_gen_f(p, v); }
inline __device__ double atomicAdd(double *p, double v) { return __nvvm_atom_add_gen_d(p, v); }
inline __device__ float atomicAdd_block(float *p, float v) {
  return __nvvm_atom_cta_add_gen_f(p, v);
}
inline __device__ double atomicAdd_block(double *p, double v) {
  return __nvvm_atom_cta_add_gen_d(p, v);
}
inline __device__ float __ldg(const float *p) { return __nvvm_ldg_f(p); }
inline __device__ double __ldg(const double *p) { return __nvvm_ldg_d(p); }
#endif

#include <kinase/kinase.h>

inline __device__ int thread_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

/// Memory that the host and the device share.
template <class T> class Array {
public:
  explicit Array(int size) : size(size) {
    cudaMallocManaged(reinterpret_cast<void **>(&data), (size ? size : 1) * sizeof(T));
    fill([](int) { return T(); });
  }
  Array(const Array &) = delete;
  ~Array() { cudaFree(data); }
  operator T *() const { return data; }
  template <class F> void fill(F value) {
    for (int i = 0; i < size; i++)
      data[i] = value(i);
  }

  const int size;

private:
  T *data = nullptr;
};

#endif
