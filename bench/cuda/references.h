// Reference gradients of the kernels in test/cuda/Inputs/workloads.h. Like Kinase's, each runs the
// primal too, adds to `da` and `db`, and consumes the seeds of what it overwrites in `y`.
#ifndef KINASE_BENCH_CUDA_REFERENCES_H
#define KINASE_BENCH_CUDA_REFERENCES_H

#include "workloads.h"

#define REFERENCE_GRADIENT(Case)                                                                   \
  template <class T>                                                                               \
  __device__ void adjoint(Case<T> self, const T *__restrict__ a, T *__restrict__ da,               \
                          const T *__restrict__ b, T *__restrict__ db, T *__restrict__ y,          \
                          T *__restrict__ dy, const int *__restrict__ index, int n)

template <class T> __device__ T take(T &seed) {
  T value = seed;
  seed = 0;
  return value;
}

/// For a whole warp.
template <class T> __device__ void add_by_warp(T *total, T term) {
  term = warp_sum(term);
  if (threadIdx.x % 32 == 0)
    atomicAdd(total, term);
}

REFERENCE_GRADIENT(Elementwise) {
  if (int i = thread_index(); i < n) {
    T t = tanh(a[i] * b[i]), e = exp(b[i]), s = sin(a[i]), seed = take(dy[i]);
    y[i] = t + s * e;
    da[i] += seed * ((1 - t * t) * b[i] + cos(a[i]) * e);
    db[i] += seed * ((1 - t * t) * a[i] + s * e);
  }
}

REFERENCE_GRADIENT(Gather) {
  if (int i = thread_index(); i < n) {
    T v = a[index[i]], seed = take(dy[i]);
    y[i] = v * v * b[i];
    atomicAdd(&da[index[i]], 2 * seed * v * b[i]);
    db[i] += seed * v * v;
  }
}

REFERENCE_GRADIENT(SharedScalar) {
  T sum = 0;
  for (int i = thread_index(); i < n; i += gridDim.x * blockDim.x) {
    T t = y[i] = tanh(b[0] * a[i]), inner = take(dy[i]) * (1 - t * t);
    da[i] += inner * b[0];
    sum += inner * a[i];
  }
  add_by_warp(db, sum);
}

REFERENCE_GRADIENT(Reduction) {
  __shared__ T partial[self.block / 32];
  int i = thread_index();
  T product = i < n ? a[i] * b[i] : 0, sum = warp_sum(product * product), total = 0;
  if (threadIdx.x % 32 == 0)
    partial[threadIdx.x / 32] = sum;
  __syncthreads();
  for (T part : partial)
    total += part;
  T norm = sqrt(total);
  if (threadIdx.x == 0)
    atomicAdd(y, norm);
  if (i < n) {
    da[i] += dy[0] * product / norm * b[i];
    db[i] += dy[0] * product / norm * a[i];
  }
}

/// Each block takes the seeds of its tile, and adds their products to a row and a column of tiles.
REFERENCE_GRADIENT(MatrixProduct) {
  constexpr int tile = self.tile;
  __shared__ T left[tile][tile], right[tile][tile + 1], seeds[tile][tile];
  int tx = threadIdx.x, ty = threadIdx.y;
  int row = blockIdx.y * tile + ty, column = blockIdx.x * tile + tx;
  seeds[ty][tx] = row < n && column < n ? take(dy[row * n + column]) : 0;
  T sum = 0;
  for (int first = 0; first < n; first += tile) {
    bool has_left = row < n && first + tx < n, has_right = column < n && first + ty < n;
    left[ty][tx] = has_left ? a[row * n + first + tx] : 0;
    right[ty][tx] = has_right ? b[(first + ty) * n + column] : 0;
    __syncthreads();
    T dleft = 0, dright = 0;
    for (int k = 0; k < tile; k++) {
      sum += left[ty][k] * right[k][tx];
      dleft += seeds[ty][k] * right[tx][k];
      dright += left[k][ty] * seeds[k][tx];
    }
    if (has_left)
      atomicAdd(&da[row * n + first + tx], dleft);
    if (has_right)
      atomicAdd(&db[(first + ty) * n + column], dright);
    __syncthreads();
  }
  if (row < n && column < n)
    y[row * n + column] = sum;
}

/// The adjoint of a step is a gather too.
REFERENCE_GRADIENT(Stencil) {
  constexpr int block = self.block, steps = self.steps;
  __shared__ T u[steps][block], du[block];
  int t = threadIdx.x, i = blockIdx.x * self.inner + t - steps;
  auto is_valid = [&](int step) { return t >= step && t < block - step; };
  T value = a[(i + n) % n], seed = 0, drate = 0;
  for (int step = 0; step < steps; step++) {
    u[step][t] = value;
    __syncthreads();
    value = is_valid(step + 1) ? self.advance(u[step][t - 1], value, u[step][t + 1], b[0]) : 0;
  }
  if (is_valid(steps) && i < n)
    y[i] = value, seed = take(dy[i]);
  for (int step = steps - 1; step >= 0; step--) {
    T here = u[step][t];
    du[t] = seed = is_valid(step + 1) ? seed : 0;
    if (is_valid(step + 1))
      drate += seed * (self.advance(u[step][t - 1], here, u[step][t + 1], T(1)) - here);
    __syncthreads();
    T around = (t > 0 ? du[t - 1] : 0) + (t < block - 1 ? du[t + 1] : 0);
    seed += T(0.2) * b[0] * here * (around - 2 * seed);
    __syncthreads();
  }
  atomicAdd(&da[(i + n) % n], seed);
  add_by_warp(db, drate);
}

REFERENCE_GRADIENT(NBody) {
  using Body = typename NBody<T>::Body;
  __shared__ Body tile[self.block], dtile[self.block];
  int i = thread_index(), t = threadIdx.x;
  Body own = self.load(a, b, i, n), force = {}, down = {}, seed = {};
  if (i < n)
    seed = {take(dy[3 * i]), take(dy[3 * i + 1]), take(dy[3 * i + 2])};
  for (int first = 0; first < n; first += self.block) {
    tile[t] = self.load(a, b, first + t, n);
    dtile[t] = {};
    __syncthreads();
    for (int j = 0; j < self.block; j++) {
      T rx = tile[j].x - own.x, ry = tile[j].y - own.y, rz = tile[j].z - own.z;
      T square = rx * rx + ry * ry + rz * rz + T(0.5), cube = 1 / (square * sqrt(square));
      T pull = tile[j].mass * cube, along = seed.x * rx + seed.y * ry + seed.z * rz;
      T radial = -3 * along * pull / square;
      T dx = pull * seed.x + radial * rx, dy = pull * seed.y + radial * ry;
      T dz = pull * seed.z + radial * rz;
      force.x += pull * rx, force.y += pull * ry, force.z += pull * rz;
      down.x -= dx, down.y -= dy, down.z -= dz;
      add_by_warp(&dtile[j].x, dx), add_by_warp(&dtile[j].y, dy), add_by_warp(&dtile[j].z, dz);
      add_by_warp(&dtile[j].mass, along * cube);
    }
    __syncthreads();
    if (int j = first + t; j < n) {
      atomicAdd(&da[3 * j], dtile[t].x), atomicAdd(&da[3 * j + 1], dtile[t].y);
      atomicAdd(&da[3 * j + 2], dtile[t].z), atomicAdd(&db[j], dtile[t].mass);
    }
  }
  if (i < n) {
    y[3 * i] = force.x, y[3 * i + 1] = force.y, y[3 * i + 2] = force.z;
    atomicAdd(&da[3 * i], down.x), atomicAdd(&da[3 * i + 1], down.y);
    atomicAdd(&da[3 * i + 2], down.z);
  }
}

/// The side of the square is a multiple of the warp.
REFERENCE_GRADIENT(LatticeBoltzmann) {
  int column = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
  T density = 0, ux = 0, uy = 0, cell[9], seed[9], drate = 0, ddensity = 0, dux = 0, duy = 0;
#pragma unroll
  for (int q = 0; q < 9; q++) {
    cell[q] = a[(q * n + row) * n + column];
    density += cell[q], ux += self.cx(q) * cell[q], uy += self.cy(q) * cell[q];
  }
  ux /= density, uy /= density;
#pragma unroll
  for (int q = 0; q < 9; q++) {
    int to = self.neighbour(q, row, column, n);
    T along = self.cx(q) * ux + self.cy(q) * uy;
    T shape = 1 + 3 * along + T(4.5) * along * along - T(1.5) * (ux * ux + uy * uy);
    T excess = self.weight(q) * density * shape - cell[q];
    y[to] = cell[q] + b[0] * excess;
    seed[q] = take(dy[to]);
    drate += seed[q] * excess;
    T scaled = seed[q] * b[0] * self.weight(q);
    ddensity += scaled * shape;
    dux += scaled * (self.cx(q) * (3 + 9 * along) - 3 * ux);
    duy += scaled * (self.cy(q) * (3 + 9 * along) - 3 * uy);
  }
#pragma unroll
  for (int q = 0; q < 9; q++)
    da[(q * n + row) * n + column] +=
        seed[q] * (1 - b[0]) + ddensity + dux * (self.cx(q) - ux) + duy * (self.cy(q) - uy);
  add_by_warp(db, drate);
}

/// With rates of at least 0.25, a particle takes at most 40 steps.
REFERENCE_GRADIENT(TableLookup) {
  int i = thread_index(), steps = 0;
  if (i >= n)
    return;
  auto part_of = [&](int k, T energy) {
    return (energy - self.knot(k)) / (self.knot(k + 1) - self.knot(k));
  };
  T energies[40], dose = 0, seed = take(dy[i]), denergy = 0;
  for (T energy = a[i]; energy > T(0.1);) {
    int k = self.search(energies[steps++] = energy);
    T rate = b[k] + (b[k + 1] - b[k]) * part_of(k, energy);
    dose += rate * energy;
    energy *= 1 - T(0.25) * rate;
  }
  y[i] = dose;
  while (steps-- > 0) {
    T energy = energies[steps];
    int k = self.search(energy);
    T part = part_of(k, energy), rise = b[k + 1] - b[k], dloss = seed - T(0.25) * denergy;
    atomicAdd(&db[k], dloss * energy * (1 - part));
    atomicAdd(&db[k + 1], dloss * energy * part);
    denergy += dloss * (b[k] + rise * part + energy * rise / (self.knot(k + 1) - self.knot(k)));
  }
  da[i] += denergy;
}

#endif
