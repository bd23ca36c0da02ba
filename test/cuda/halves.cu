// `half`, `bfloat16` and their pairs. The same kernels in `double` are the reference.
//
// REQUIRES: cuda-toolkit
// RUN: %simt %s -I%S/Inputs --assemble
#include "host.h"

#include <cuda_bf16.h>
#include <cuda_fp16.h>

template <class To, class From> __global__ void convert(To *y, const From *x) {
  y[threadIdx.x] = To(x[threadIdx.x]);
}

__device__ double hexp(double x) { return exp(x); }
__device__ double hsqrt(double x) { return sqrt(x); }
__device__ double hlog(double x) { return log(x); }
__device__ double __hfma(double x, double y, double z) { return x * y + z; }
__device__ double __hmax(double x, double y) { return fmax(x, y); }

template <class H, class T> __global__ void singles(H *y, const H *x, T a) {
  H v = x[threadIdx.x], w = __shfl_xor_sync(~0U, x[(threadIdx.x + 7) % Inputs], 1);
  H mixed = __hfma(v, H(a), hexp(-w)) / hsqrt(v + w) - hlog(v);
  y[threadIdx.x] = __hmax(mixed, H(-9.0)) * x[0];
}

template <class H, class T> T with_singles(const T *x, T a) {
  Buffer<T> u(Inputs, x);
  Buffer<H> narrow(Inputs), result(Inputs);
  convert<H, T><<<1, Inputs>>>(narrow, u);
  singles<H, T><<<1, 32>>>(result, narrow, a);
  convert<T, H><<<1, 32>>>(u, result);
  return u.digest();
}

__global__ void pairs(half2 *y, const half2 *x, float a) {
  half2 v = x[threadIdx.x], w = __lowhigh2highlow(x[(threadIdx.x + 1) % blockDim.x]);
  float2 wide = __half22float2(__hfma2(v, w, __float2half2_rn(a)));
  y[threadIdx.x] = __floats2half2_rn(wide.x * wide.y, wide.y) * __low2half2(v) - w;
}

__global__ void pairs(nv_bfloat162 *y, const nv_bfloat162 *x, float a) {
  nv_bfloat162 v = x[threadIdx.x], w = __lowhigh2highlow(x[(threadIdx.x + 1) % blockDim.x]);
  float2 wide = __bfloat1622float2(__hfma2(v, w, __float2bfloat162_rn(a)));
  y[threadIdx.x] = __floats2bfloat162_rn(wide.x * wide.y, wide.y) * __low2bfloat162(v) - w;
}

__global__ void pairs(double2 *y, const double2 *x, double a) {
  double2 v = x[threadIdx.x], w = x[(threadIdx.x + 1) % blockDim.x];
  double2 wide = {v.x * w.y + a, v.y * w.x + a};
  y[threadIdx.x] = {wide.x * wide.y * v.x - w.y, wide.y * v.x - w.x};
}

template <class H, class Pair, class T> T with_pairs(const T *x, T a) {
  Buffer<T> u(Inputs, x);
  Buffer<H> narrow(Inputs), result(Inputs);
  convert<H, T><<<1, Inputs>>>(narrow, u);
  pairs<<<1, Inputs / 2>>>(reinterpret_cast<Pair *>(result + 0),
                           reinterpret_cast<Pair *>(narrow + 0), a);
  convert<T, H><<<1, Inputs>>>(u, result);
  return u.digest();
}

template <class H> __global__ void scale(float *y, const H *gain) {
  y[thread_index()] = float(*gain);
}

template <class H> void spread(float *y, const H *gain) { scale<<<20, 128>>>(y, gain); }

/// A sum of ones in 16 bits would stop at 2048, or at 256.
template <class H> void check_long_sum() {
  constexpr int n = 20 * 128;
  static float ones[n];
  for (float &each : ones)
    each = 1;
  H one = 1.0F, sum = 0.0F;
  Buffer<H> gain(1, &one), dgain(1, &sum);
  Buffer<float> y(n), dy(n, ones);
  __enzyme_autodiff((void *)spread<H>, y + 0, dy + 0, gain + 0, dgain + 0);
  cudaMemcpy(&sum, dgain, sizeof sum, cudaMemcpyDeviceToHost);
  expect(float(sum), n, 0, "long sum", sizeof(H));
}

template <class H, class Pair> void check_all(double tolerance) {
  check_model<float, with_singles<H, float>, with_singles<double, double>>("singles", tolerance);
  check_model<float, with_pairs<H, Pair, float>, with_pairs<double, double2, double>>("pairs",
                                                                                      tolerance);
  check_long_sum<H>();
}

int main() {
  check_all<half, half2>(5e-3);
  check_all<nv_bfloat16, nv_bfloat162>(4e-2);
  return check_done();
}
