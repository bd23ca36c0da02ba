// Typical kernels, as cases of harness.h. The benchmarks use them too.
#ifndef KINASE_TEST_WORKLOADS_H
#define KINASE_TEST_WORKLOADS_H

#include "harness.h"

template <class T> struct Elementwise {
  DEVICE_FUNCTION {
    if (int i = thread_index(); i < n)
      y[i] = tanh(a[i] * b[i]) + sin(a[i]) * exp(b[i]);
  }
  REFERENCE {
    for (int i = 0; i < n; i++)
      y[i] = tanh(a[i] * b[i]) + sin(a[i]) * exp(b[i]);
  }
  static Shape shape(int n) { return {blocks(n, 128), 128, n, n, n}; }
};

template <class T> struct Gather {
  DEVICE_FUNCTION {
    if (int i = thread_index(); i < n)
      y[i] = a[index[i]] * a[index[i]] * b[i];
  }
  REFERENCE {
    for (int i = 0; i < n; i++)
      y[i] = a[index[i]] * a[index[i]] * b[i];
  }
  static Shape shape(int n) { return {blocks(n, 128), 128, n, n, n}; }
};

/// Each thread strides over the grid, and reads the one parameter several times.
template <class T> struct SharedScalar {
  DEVICE_FUNCTION {
    for (int i = thread_index(); i < n; i += gridDim.x * blockDim.x)
      y[i] = tanh(b[0] * a[i]);
  }
  REFERENCE {
    for (int i = 0; i < n; i++)
      y[i] = tanh(b[0] * a[i]);
  }
  static Shape shape(int n) { return {blocks(n, 4 * 64), 64, n, 1, n}; }
};

template <class T> __device__ T warp_sum(T v) {
  for (int step = 16; step > 0; step /= 2)
    v += __shfl_down_sync(~0U, v, step);
  return v;
}

/// The sum of the norms of blocks of products.
template <class T> struct Reduction {
  static constexpr int block = 128;
  DEVICE_FUNCTION {
    __shared__ T partial[block / 32];
    int i = thread_index(), lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    T product = i < n ? a[i] * b[i] : 0;
    T sum = warp_sum(product * product);
    if (lane == 0)
      partial[warp] = sum;
    __syncthreads();
    if (warp == 0) {
      sum = warp_sum(lane < block / 32 ? partial[lane] : 0);
      if (lane == 0)
        atomicAdd(y, sqrt(sum));
    }
  }
  REFERENCE {
    for (int first = 0; first < n; first += block) {
      double sum = 0;
      for (int i = first; i < n && i < first + block; i++)
        sum += a[i] * b[i] * a[i] * b[i];
      y[0] += sqrt(sum);
    }
  }
  static Shape shape(int n) { return {blocks(n, block), block, n, n, 1}; }
};

template <class T> struct MatrixProduct {
  static constexpr int tile = 16;
  DEVICE_FUNCTION {
    __shared__ T left[tile][tile], right[tile][tile];
    int tx = threadIdx.x, ty = threadIdx.y;
    int row = blockIdx.y * tile + ty, column = blockIdx.x * tile + tx;
    T sum = 0;
    for (int first = 0; first < n; first += tile) {
      left[ty][tx] = row < n && first + tx < n ? a[row * n + first + tx] : 0;
      right[ty][tx] = column < n && first + ty < n ? b[(first + ty) * n + column] : 0;
      __syncthreads();
      for (int k = 0; k < tile; k++)
        sum += left[ty][k] * right[k][tx];
      __syncthreads();
    }
    if (row < n && column < n)
      y[row * n + column] = sum;
  }
  REFERENCE {
    for (int i = 0; i < n * n; i++) {
      y[i] = 0;
      for (int k = 0; k < n; k++)
        y[i] += a[i / n * n + k] * b[k * n + i % n];
    }
  }
  static Shape shape(int n) {
    return {{blocks(n, tile), blocks(n, tile)}, {tile, tile}, n * n, n * n, n * n};
  }
};

/// Steps of non-linear diffusion on a ring, in place in a tile whose halo shrinks.
template <class T> struct Stencil {
  static constexpr int block = 64, steps = 4, inner = block - 2 * steps;
  template <class U> static __host__ __device__ U advance(U left, U here, U right, U rate) {
    return here + U(0.1) * rate * (left * left - 2 * here * here + right * right);
  }
  DEVICE_FUNCTION {
    __shared__ T u[block];
    int t = threadIdx.x, i = blockIdx.x * inner + t - steps;
    u[t] = a[(i + n) % n];
    for (int step = 1; step <= steps; step++) {
      __syncthreads();
      bool valid = t >= step && t < block - step;
      T next = valid ? advance(u[t - 1], u[t], u[t + 1], b[0]) : 0;
      __syncthreads();
      u[t] = next;
    }
    if (t >= steps && t < block - steps && i < n)
      y[i] = u[t];
  }
  static double after(int step, int i, const double *a, double rate, int n) {
    auto before = [&](int j) { return after(step - 1, j, a, rate, n); };
    return step ? advance(before(i - 1), before(i), before(i + 1), rate) : a[(i + n) % n];
  }
  REFERENCE {
    for (int i = 0; i < n; i++)
      y[i] = after(steps, i, a, b[0], n);
  }
  static Shape shape(int n) { return {blocks(n, inner), block, n, 1, n}; }
};

/// Softened gravity: `a` holds positions, and `b` masses. The bodies pass through in tiles.
template <class T> struct NBody {
  static constexpr int block = 64;
  struct Body {
    T x, y, z, mass;
  };
  static __device__ Body load(const T *a, const T *b, int i, int n) {
    return i < n ? Body{a[3 * i], a[3 * i + 1], a[3 * i + 2], b[i]} : Body{};
  }
  DEVICE_FUNCTION {
    __shared__ Body tile[block];
    int i = thread_index();
    Body self = load(a, b, i, n);
    T fx = 0, fy = 0, fz = 0;
    for (int first = 0; first < n; first += block) {
      tile[threadIdx.x] = load(a, b, first + threadIdx.x, n);
      __syncthreads();
      for (int j = 0; j < block; j++) {
        T rx = tile[j].x - self.x, ry = tile[j].y - self.y, rz = tile[j].z - self.z;
        T square = rx * rx + ry * ry + rz * rz + T(0.5);
        T pull = tile[j].mass / (square * sqrt(square));
        fx += pull * rx, fy += pull * ry, fz += pull * rz;
      }
      __syncthreads();
    }
    if (i < n)
      y[3 * i] = fx, y[3 * i + 1] = fy, y[3 * i + 2] = fz;
  }
  REFERENCE {
    for (int i = 0; i < n; i++) {
      y[3 * i] = y[3 * i + 1] = y[3 * i + 2] = 0;
      for (int j = 0; j < n; j++) {
        double r[3], square = 0.5;
        for (int k = 0; k < 3; k++)
          r[k] = a[3 * j + k] - a[3 * i + k], square += r[k] * r[k];
        for (int k = 0; k < 3; k++)
          y[3 * i + k] += b[j] * r[k] / (square * sqrt(square));
      }
    }
  }
  static Shape shape(int n) { return {blocks(n, block), block, 3 * n, n, 3 * n}; }
};

/// A D2Q9 step on a periodic square: BGK collision at the rate `b[0]`, and then streaming.
template <class T> struct LatticeBoltzmann {
  static constexpr int cx(int q) { return q % 3 - 1; }
  static constexpr int cy(int q) { return q / 3 - 1; }
  static constexpr T weight(int q) { return (cx(q) ? T(1) : T(4)) * (cy(q) ? T(1) : T(4)) / 36; }
  static constexpr int wrap(int i, int n) { return i < 0 ? n - 1 : i == n ? 0 : i; }
  static constexpr int neighbour(int q, int row, int column, int n) {
    return (q * n + wrap(row + cy(q), n)) * n + wrap(column + cx(q), n);
  }
  DEVICE_FUNCTION {
    int column = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
    if (column >= n || row >= n)
      return;
    T density = 0, ux = 0, uy = 0, cell[9];
#pragma unroll
    for (int q = 0; q < 9; q++) {
      cell[q] = a[(q * n + row) * n + column];
      density += cell[q], ux += cx(q) * cell[q], uy += cy(q) * cell[q];
    }
    ux /= density, uy /= density;
#pragma unroll
    for (int q = 0; q < 9; q++) {
      T along = cx(q) * ux + cy(q) * uy;
      T shape = 1 + 3 * along + T(4.5) * along * along - T(1.5) * (ux * ux + uy * uy);
      y[neighbour(q, row, column, n)] = cell[q] + b[0] * (weight(q) * density * shape - cell[q]);
    }
  }
  REFERENCE {
    for (int i = 0; i < n * n; i++) {
      double density = 0, px = 0, py = 0;
      for (int q = 0; q < 9; q++)
        density += a[q * n * n + i], px += cx(q) * a[q * n * n + i], py += cy(q) * a[q * n * n + i];
      for (int q = 0; q < 9; q++) {
        double along = cx(q) * px + cy(q) * py;
        double rest =
            density + 3 * along + (4.5 * along * along - 1.5 * (px * px + py * py)) / density;
        y[neighbour(q, i / n, i % n, n)] = (1 - b[0]) * a[q * n * n + i] + b[0] * weight(q) * rest;
      }
    }
  }
  static Shape shape(int n) {
    return {{blocks(n, 32), blocks(n, 4)}, {32, 4}, 9 * n * n, 1, 9 * n * n};
  }
};

/// A particle loses energy at a rate that it looks up in the table `b`, until it is slow.
template <class T> struct TableLookup {
  static constexpr int entries = 32;
  static constexpr T knot(int k) { return T(1.5) * k * k / ((entries - 1) * (entries - 1)); }
  static constexpr int search(T energy) {
    int low = 0;
    for (int high = entries - 1; high - low > 1;)
      (knot((low + high) / 2) <= energy ? low : high) = (low + high) / 2;
    return low;
  }
  DEVICE_FUNCTION {
    int i = thread_index();
    if (i >= n)
      return;
    T energy = a[i], dose = 0;
    while (energy > T(0.1)) {
      int k = search(energy);
      T rate = b[k] + (b[k + 1] - b[k]) * (energy - knot(k)) / (knot(k + 1) - knot(k));
      dose += rate * energy;
      energy *= 1 - T(0.25) * rate;
    }
    y[i] = dose;
  }
  REFERENCE {
    using Exact = TableLookup<double>;
    for (int i = 0; i < n; i++) {
      y[i] = 0;
      for (double energy = a[i]; energy > 0.1;) {
        int k = (entries - 1) * sqrt(energy / 1.5);
        double part = (energy - Exact::knot(k)) / (Exact::knot(k + 1) - Exact::knot(k));
        double rate = (1 - part) * b[k] + part * b[k + 1];
        y[i] += rate * energy;
        energy -= 0.25 * rate * energy;
      }
    }
  }
  static Shape shape(int n) { return {blocks(n, 128), 128, n, entries, n}; }
};

#endif
