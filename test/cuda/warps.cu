// Shuffles are transposed, whatever their routes and whichever lanes take part.
//
// RUN: %simulate %assemble
#include "harness.h"

/// `source` says whose value lane `i % 32` takes, by CUDA's manual.
#define SHUFFLE_CASE(Name, shuffle, source)                                                        \
  template <class T> struct Name {                                                                 \
    DEVICE_FUNCTION {                                                                              \
      int i = thread_index(), lane = i % 32;                                                       \
      T v = a[i] * b[i];                                                                           \
      y[i] = sin(shuffle) * (v + lane);                                                            \
    }                                                                                              \
    REFERENCE {                                                                                    \
      for (int i = 0; i < n; i++) {                                                                \
        int lane = i % 32, j = i - lane + (source);                                                \
        y[i] = sin(a[j] * b[j]) * (a[i] * b[i] + lane);                                            \
      }                                                                                            \
    }                                                                                              \
    static Shape shape(int n) { return {1, unsigned(n), n, n, n}; }                                \
  }

SHUFFLE_CASE(Up, __shfl_up_sync(~0U, v, 3, 8), lane % 8 >= 3 ? lane - 3 : lane);
SHUFFLE_CASE(Down, __shfl_down_sync(~0U, v, n / 32 + 3, 16), lane % 16 < 11 ? lane + 5 : lane);
SHUFFLE_CASE(Butterfly, __shfl_xor_sync(~0U, v, 9, 8), lane & 8 ? lane ^ 9 : lane);
SHUFFLE_CASE(Broadcast, __shfl_sync(~0U, v, 7), 7);
SHUFFLE_CASE(Segments, __shfl_sync(~0U, v, 2, 4), lane / 4 * 4 + 2);
SHUFFLE_CASE(Scattered, __shfl_sync(~0U, v, index[i]), index[i] % 32);
SHUFFLE_CASE(Uneven, __shfl_down_sync(~0U, v, lane % 3),
             lane + lane % 3 < 32 ? lane + lane % 3 : lane);
SHUFFLE_CASE(SomeLanes, lane < 12 ? __shfl_sync(0xFFF, v, 5) : v, lane < 12 ? 5 : lane);

/// The last warp is not full, and what its missing lanes would give is not used.
template <class T> struct Ragged {
  DEVICE_FUNCTION {
    int i = thread_index();
    if (i >= n)
      return;
    T other = __shfl_xor_sync(~0U, a[i] * b[i], 4);
    y[i] = (i ^ 4) < n ? other * a[i] : b[i];
  }
  REFERENCE {
    for (int i = 0; i < n; i++)
      y[i] = (i ^ 4) < n ? a[i ^ 4] * b[i ^ 4] * a[i] : b[i];
  }
  static Shape shape(int n) { return {1, 64, n, n, n}; }
};

/// A running product in shared memory, which only warp barriers order.
template <class T> struct WarpScan {
  DEVICE_FUNCTION {
    __shared__ T products[64];
    int t = threadIdx.x;
    products[t] = a[t] + b[0];
    for (int step = 1; step < 4; step *= 2) {
      __syncwarp();
      T before = t % 4 >= step ? products[t - step] : 1;
      __syncwarp();
      products[t] *= before;
    }
    y[t] = products[t];
  }
  REFERENCE {
    for (int i = 0; i < n; i++)
      y[i] = (a[i] + b[0]) * (i % 4 ? y[i - 1] : 1);
  }
  static Shape shape(int n) { return {1, 64, n, 1, n}; }
};

int main() {
  check<Up>(64);
  check<Down, float>(64);
  check<Butterfly, double>(64);
  check<Broadcast>(64);
  check<Segments, float>(64);
  check<Scattered, double>(64);
  check<Uneven, float>(64);
  check<SomeLanes, float>(64);
  check<Ragged, float>(38);
  check<WarpScan, double>(64);
  return check_done();
}
