// Kernels that use CUB, cooperative groups and asynchronous copies.
//
// REQUIRES: cuda-toolkit
// RUN: %simt %s -I%S/Inputs --assemble
#include "host.h"

#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/warp/warp_reduce.cuh>
#include <cub/warp/warp_scan.cuh>
#include <cuda_pipeline.h>

namespace cg = cooperative_groups;

constexpr int Threads = 64;

template <class T> __device__ T input(const T *x, T a) {
  return x[threadIdx.x % Inputs] * (a + T(threadIdx.x) / Threads);
}

struct Larger {
  template <class T> __device__ T operator()(T left, T right) const {
    return left > right ? left : right;
  }
};

template <class T> __global__ void cub_blocks(T *y, const T *x, T a) {
  using Reduce = cub::BlockReduce<T, Threads>;
  using Scan = cub::BlockScan<T, Threads>;
  __shared__ typename Reduce::TempStorage for_sum, for_most;
  __shared__ typename Scan::TempStorage for_scan;
  T v = input(x, a), before, all;
  T sum = Reduce(for_sum).Sum(v * v), most = Reduce(for_most).Reduce(v, Larger());
  Scan(for_scan).ExclusiveSum(v, before, all);
  y[threadIdx.x] = before / all + (threadIdx.x == 0 ? sum / most : 0);
}

template <class T> __global__ void cub_warps(T *y, const T *x, T a) {
  using Reduce = cub::WarpReduce<T>;
  using Scan = cub::WarpScan<T>;
  __shared__ typename Reduce::TempStorage for_sum[Threads / 32];
  __shared__ typename Scan::TempStorage for_scan[Threads / 32];
  T v = input(x, a), sum = Reduce(for_sum[threadIdx.x / 32]).Sum(v * v), running;
  Scan(for_scan[threadIdx.x / 32]).InclusiveSum(v, running);
  y[threadIdx.x] = running / 16 + (threadIdx.x % 32 == 0 ? sum / 8 : 0);
}

template <class T> __global__ void groups(T *y, const T *x, T a) {
  __shared__ T sums[Threads / 32];
  cg::thread_block block = cg::this_thread_block();
  auto warp = cg::tiled_partition<32>(block);
  auto eighth = cg::tiled_partition<8>(block);
  T v = input(x, a), sum = cg::reduce(warp, v * v, cg::plus<T>());
  if (warp.thread_rank() == 0)
    sums[warp.meta_group_rank()] = sum;
  block.sync();
  y[block.thread_rank()] = cg::reduce(eighth, v, cg::greater<T>()) * warp.shfl_xor(v, 5) +
                           cg::inclusive_scan(eighth, v) / sums[1 - warp.meta_group_rank()];
}

template <class T> __global__ void prefetched(T *y, const T *x, T a) {
  __shared__ alignas(16) T first[Threads], second[Inputs];
  __pipeline_memcpy_async(first + threadIdx.x, x + threadIdx.x % Inputs, sizeof(T));
  __pipeline_commit();
  cg::thread_block block = cg::this_thread_block();
  cg::memcpy_async(block, second, x, sizeof second);
  __pipeline_wait_prior(0);
  cg::wait(block);
  y[threadIdx.x] = a * first[Threads - 1 - threadIdx.x] * second[threadIdx.x * 3 % Inputs];
}

/// As code for old GPUs does it.
template <class T> __global__ void in_halves(T *y, const T *x, T a) {
  double v = input(x, a);
  int high = __shfl_xor_sync(~0U, __double2hiint(v), 3);
  int low = __shfl_xor_sync(~0U, __double2loint(v), 3);
  y[threadIdx.x] = v * __hiloint2double(high, low);
}

/// The bits of positive floats are in the same order as the floats.
template <class T> __global__ void largest(T *y, const T *x, T a) {
  using Bits = cuda::std::conditional_t<sizeof(T) == 4, int, long long>;
  __shared__ T top;
  T v = input(x, a);
  if (threadIdx.x == 0)
    top = 0;
  __syncthreads();
  atomicMax(reinterpret_cast<Bits *>(&top), __builtin_bit_cast(Bits, v));
  __syncthreads();
  y[threadIdx.x] = v / top;
}

#define CHECK_KERNEL(kernel)                                                                       \
  check_model<float, launch<float, kernel<float>>, launch<double, kernel<double>>>(#kernel);       \
  check_model<double, launch<double, kernel<double>>, launch<double, kernel<double>>>(#kernel)

template <class T, void kernel(T *, const T *, T)> T launch(const T *x, T a) {
  Buffer<T> u(Inputs, x), y(Threads);
  kernel<<<1, Threads>>>(y, u, a);
  return y.digest();
}

int main() {
  CHECK_KERNEL(cub_blocks);
  CHECK_KERNEL(cub_warps);
  CHECK_KERNEL(groups);
  CHECK_KERNEL(prefetched);
  CHECK_KERNEL(in_halves);
  CHECK_KERNEL(largest);
  return check_done();
}
