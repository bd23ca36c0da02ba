// The kinds of memory that a kernel works with, at both ends of the optimisation levels.
//
// RUN: %simulate %assemble
// RUN: %simulate %assemble -O0 -gline-tables-only --schedules 1 --seed 1
#include "harness.h"

/// A tree of sums in dynamic shared memory, behind a second array at the same address.
template <class T> struct Dynamic {
  DEVICE_FUNCTION {
    extern __shared__ char bytes[];
    extern __shared__ int words[];
    T *sums = reinterpret_cast<T *>(bytes);
    int t = threadIdx.x, i = thread_index();
    sums[t] = i < n ? sin(a[i]) * __ldg(b + i) : 0;
    for (int step = blockDim.x / 2; step > 0; step /= 2) {
      __syncthreads();
      if (t < step)
        sums[t] += sums[t + step];
    }
    if (t == 0)
      y[blockIdx.x] = sums[0] * reinterpret_cast<T *>(words)[0];
  }
  REFERENCE {
    for (int first = 0; first < n; first += 32) {
      double sum = 0;
      for (int i = first; i < n && i < first + 32; i++)
        sum += sin(a[i]) * b[i];
      y[first / 32] = sum * sum;
    }
  }
  static Shape shape(int n) {
    return {blocks(n, 32), 32, n, n, int(blocks(n, 32)), 32 * sizeof(T)};
  }
};

/// Atomic sums into shared memory, and from there into global memory.
template <class T> struct Histogram {
  DEVICE_FUNCTION {
    __shared__ T bins[3];
    int t = threadIdx.x, i = thread_index();
    if (t < 3)
      bins[t] = 0;
    __syncthreads();
    if (i < n)
      atomicAdd_block(&bins[index[i] % 3], a[i] * b[i]);
    __syncthreads();
    if (t < 3)
      atomicAdd(&y[t], bins[t] * b[t]);
  }
  REFERENCE {
    for (int i = 0; i < n; i++)
      y[index[i] % 3] += a[i] * b[i] * b[index[i] % 3];
  }
  static Shape shape(int n) { return {blocks(n, 32), 32, n, n, n}; }
};

__constant__ double table[2] = {0.5, 1.5};

template <class T> struct Pair {
  T value;
  int power;
};

template <class T> __host__ __device__ __attribute__((noinline)) T raised(Pair<T> p) {
  return p.power ? p.value * raised(Pair<T>{p.value, p.power - 1}) : 1;
}

/// Recursive calls with structs by value, a local array, the heap, and a pointer that leads to
/// active or to constant memory.
template <class T> struct Calls {
  DEVICE_FUNCTION {
    int i = thread_index();
    const T *source = i % 2 ? a + i : table + index[i] % 2;
    T powers[4];
    for (int k = 0; k < 4; k++)
      powers[k] = raised(Pair<T>{*source + b[0], k});
    T *block = static_cast<T *>(malloc(2 * sizeof(T)));
    block[i % 2] = powers[index[i] % 4];
    y[i] = block[i % 2] * powers[2];
    free(block);
  }
  REFERENCE {
    for (int i = 0; i < n; i++)
      y[i] = raised(Pair<double>{(i % 2 ? a[i] : 0.5 + index[i] % 2) + b[0], index[i] % 4 + 2});
  }
  static Shape shape(int n) { return {1, unsigned(n), n, 1, n}; }
};

/// Whole structs are copied out of an array that all threads read.
template <class T> struct Copies {
  struct Row {
    T cells[4];
  };
  DEVICE_FUNCTION {
    int i = thread_index();
    reinterpret_cast<Row *>(y)[i] = reinterpret_cast<const Row *>(a)[index[i]];
    y[4 * i + i % 4] *= b[0];
  }
  REFERENCE {
    for (int i = 0; i < 4 * n; i++)
      y[i] = a[4 * index[i / 4] + i % 4] * (i % 4 == i / 4 % 4 ? b[0] : 1);
  }
  static Shape shape(int n) { return {1, unsigned(n), 4 * n, 1, 4 * n}; }
};

/// The block goes on until all of its threads are done.
template <class T> struct Voting {
  DEVICE_FUNCTION {
    __shared__ T ring[8];
    int t = threadIdx.x;
    T v = a[t];
    while (__syncthreads_or(v < 3)) {
      ring[t] = v;
      __syncthreads();
      v += b[t] * ring[(t + 1) % 8];
    }
    y[t] = v;
  }
  REFERENCE {
    for (int i = 0; i < 8; i++)
      y[i] = a[i];
    for (int i = 0; i < 8; i++)
      if (y[i] < 3) {
        double first = y[0];
        for (int t = 0; t < 8; t++)
          y[t] += b[t] * (t < 7 ? y[t + 1] : first);
        i = -1;
      }
  }
  static Shape shape(int) { return {1, 8, 8, 8, 8}; }
};

/// Threads return between barriers, as they may leave a kernel.
template <class T> struct EarlyReturn {
  DEVICE_FUNCTION {
    __shared__ T products[64];
    int t = threadIdx.x;
    products[t] = a[t] * b[t];
    for (int live = n / 2; live >= 16; live /= 2) {
      __syncthreads();
      if (t >= live)
        return;
      products[t] *= products[t + live];
    }
    y[t] = products[t];
  }
  REFERENCE {
    for (int i = 0; i < 64; i++)
      y[i % 16] = (i < 16 ? 1 : y[i % 16]) * a[i] * b[i];
  }
  static Shape shape(int) { return {1, 64, 64, 64, 16}; }
};

/// A tile that is written over in a loop, and so is put back by the reverse sweep. One of the values
/// that are read from it is used only after it has changed.
template <class T> struct Rewritten {
  DEVICE_FUNCTION {
    __shared__ T tile[8];
    int t = threadIdx.x;
    tile[t] = a[t];
    for (int step = 0; step < n / 2; step++) {
      __syncthreads();
      T sum = 0, early = tile[(t + 1) % 8];
      for (int j = 0; j < n; j++)
        if (tile[j] > T(0.5))
          sum += sin(tile[j] * b[t]);
      __syncthreads();
      tile[t] = sum / 8;
      tile[t] += sin(early * early);
    }
    y[t] = tile[t];
  }
  REFERENCE {
    for (int step = 0; step < n / 2; step++) {
      double old[8];
      for (int t = 0; t < 8; t++)
        old[t] = step ? y[t] : a[t];
      for (int t = 0; t < 8; t++) {
        y[t] = sin(old[(t + 1) % 8] * old[(t + 1) % 8]);
        for (double other : old)
          y[t] += other > 0.5 ? sin(other * b[t]) / 8 : 0;
      }
    }
  }
  static Shape shape(int) { return {1, 8, 8, 8, 8}; }
};

int main() {
  check<Dynamic>(50);
  check<Histogram, float>(50);
  check<Calls, double>(12);
  check<Copies, float>(12);
  check<Voting, double>(8);
  check<EarlyReturn, double>(64);
  check<Rewritten, double>(8);
  return check_done();
}
