// Forward kernels as people write them, each with a reference backward kernel. The backward kernels
// read what the forward kernels have saved. Like a request, they add to the gradients of the
// inputs, and consume the seeds.
#ifndef KINASE_BENCH_CUDA_LAYERS_H
#define KINASE_BENCH_CUDA_LAYERS_H

constexpr int Warp = 32, Tile = 16, Bodies = 64;

inline __device__ float across_warp(float v) {
  for (int step = Warp / 2; step > 0; step /= 2)
    v += __shfl_xor_sync(~0U, v, step);
  return v;
}

template <class T> __device__ T take(T &seed) {
  T value = seed;
  seed = {};
  return value;
}

inline __device__ int row_of_warp() { return (blockIdx.x * blockDim.x + threadIdx.x) / Warp; }

// A warp for each row.

__global__ void layernorm(float *y, float *means, float *scales, const float *x, const float *gain,
                          const float *bias, int rows, int width) {
  int row = row_of_warp(), lane = threadIdx.x % Warp;
  if (row >= rows)
    return;
  float sum = 0, squares = 0;
  for (int i = lane; i < width; i += Warp)
    sum += x[row * width + i];
  float mean = across_warp(sum) / width;
  for (int i = lane; i < width; i += Warp)
    squares += (x[row * width + i] - mean) * (x[row * width + i] - mean);
  float scale = rsqrtf(across_warp(squares) / width + 1e-5F);
  if (lane == 0)
    means[row] = mean, scales[row] = scale;
  for (int i = lane; i < width; i += Warp)
    y[row * width + i] = (x[row * width + i] - mean) * scale * gain[i] + bias[i];
}

/// Each block sums the gradients of the gain and the bias in shared memory first.
__global__ void layernorm_backward(float *dx, float *dgain, float *dbias, float *dy,
                                   const float *means, const float *scales, const float *x,
                                   const float *gain, int rows, int width) {
  extern __shared__ float sums[];
  int row = row_of_warp(), lane = threadIdx.x % Warp;
  for (int i = threadIdx.x; i < 2 * width; i += blockDim.x)
    sums[i] = 0;
  __syncthreads();
  if (row < rows) {
    float mean = means[row], scale = scales[row], plain = 0, weighted = 0;
    for (int i = lane; i < width; i += Warp) {
      float seed = dy[row * width + i] * gain[i];
      plain += seed;
      weighted += seed * (x[row * width + i] - mean) * scale;
    }
    plain = across_warp(plain) / width, weighted = across_warp(weighted) / width;
    for (int i = lane; i < width; i += Warp) {
      float seed = take(dy[row * width + i]), normal = (x[row * width + i] - mean) * scale;
      atomicAdd(&sums[i], seed * normal);
      atomicAdd(&sums[width + i], seed);
      dx[row * width + i] += (seed * gain[i] - plain - normal * weighted) * scale;
    }
  }
  __syncthreads();
  for (int i = threadIdx.x; i < width; i += blockDim.x) {
    atomicAdd(&dgain[i], sums[i]);
    atomicAdd(&dbias[i], sums[width + i]);
  }
}

__global__ void softmax(float *y, const float *x, int rows, int width) {
  int row = row_of_warp(), lane = threadIdx.x % Warp;
  if (row >= rows)
    return;
  float top = -INFINITY, sum = 0;
  for (int i = lane; i < width; i += Warp)
    top = fmaxf(top, x[row * width + i]);
  for (int step = Warp / 2; step > 0; step /= 2)
    top = fmaxf(top, __shfl_xor_sync(~0U, top, step));
  for (int i = lane; i < width; i += Warp)
    sum += expf(x[row * width + i] - top);
  sum = across_warp(sum);
  for (int i = lane; i < width; i += Warp)
    y[row * width + i] = expf(x[row * width + i] - top) / sum;
}

__global__ void softmax_backward(float *dx, float *dy, const float *y, int rows, int width) {
  int row = row_of_warp(), lane = threadIdx.x % Warp;
  if (row >= rows)
    return;
  float along = 0;
  for (int i = lane; i < width; i += Warp)
    along += dy[row * width + i] * y[row * width + i];
  along = across_warp(along);
  for (int i = lane; i < width; i += Warp)
    dx[row * width + i] += y[row * width + i] * (take(dy[row * width + i]) - along);
}

// A thread for each element.

constexpr float GeluScale = 0.7978846F, GeluCubic = 0.044715F;

__global__ void gelu(float *y, const float *x, int n) {
  if (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n) {
    float v = x[i];
    y[i] = v / 2 * (1 + tanhf(GeluScale * (v + GeluCubic * v * v * v)));
  }
}

__global__ void gelu_backward(float *dx, float *dy, const float *x, int n) {
  if (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n) {
    float v = x[i], t = tanhf(GeluScale * (v + GeluCubic * v * v * v));
    dx[i] += take(dy[i]) * (1 + t + v * (1 - t * t) * GeluScale * (1 + 3 * GeluCubic * v * v)) / 2;
  }
}

// Tiles in shared memory. Each backward kernel has the launch of
// its forward kernel, so its blocks meet in atomics.

__global__ void matmul(float *c, const float *a, const float *b, int n) {
  __shared__ float left[Tile][Tile], right[Tile][Tile];
  int tx = threadIdx.x, ty = threadIdx.y;
  int row = blockIdx.y * Tile + ty, column = blockIdx.x * Tile + tx;
  float sum = 0;
  for (int first = 0; first < n; first += Tile) {
    left[ty][tx] = row < n && first + tx < n ? a[row * n + first + tx] : 0;
    right[ty][tx] = column < n && first + ty < n ? b[(first + ty) * n + column] : 0;
    __syncthreads();
    for (int k = 0; k < Tile; k++)
      sum += left[ty][k] * right[k][tx];
    __syncthreads();
  }
  if (row < n && column < n)
    c[row * n + column] = sum;
}

__global__ void matmul_backward(float *da, float *db, float *dc, const float *a, const float *b,
                                int n) {
  __shared__ float left[Tile][Tile], right[Tile][Tile + 1], seeds[Tile][Tile];
  int tx = threadIdx.x, ty = threadIdx.y;
  int row = blockIdx.y * Tile + ty, column = blockIdx.x * Tile + tx;
  seeds[ty][tx] = row < n && column < n ? take(dc[row * n + column]) : 0;
  for (int first = 0; first < n; first += Tile) {
    left[ty][tx] = row < n && first + tx < n ? a[row * n + first + tx] : 0;
    right[ty][tx] = column < n && first + ty < n ? b[(first + ty) * n + column] : 0;
    __syncthreads();
    float dleft = 0, dright = 0;
    for (int k = 0; k < Tile; k++) {
      dleft += seeds[ty][k] * right[tx][k];
      dright += left[k][ty] * seeds[k][tx];
    }
    if (row < n && first + tx < n)
      atomicAdd(&da[row * n + first + tx], dleft);
    if (column < n && first + ty < n)
      atomicAdd(&db[(first + ty) * n + column], dright);
    __syncthreads();
  }
}

/// A body has its mass in `w`. They fill whole tiles.
__global__ void nbody(float4 *forces, const float4 *bodies, int n) {
  __shared__ float4 tile[Bodies];
  int i = blockIdx.x * Bodies + threadIdx.x;
  float4 own = bodies[i], force = {};
  for (int first = 0; first < n; first += Bodies) {
    tile[threadIdx.x] = bodies[first + threadIdx.x];
    __syncthreads();
    for (int j = 0; j < Bodies; j++) {
      float rx = tile[j].x - own.x, ry = tile[j].y - own.y, rz = tile[j].z - own.z;
      float inverse = rsqrtf(rx * rx + ry * ry + rz * rz + 0.5F);
      float pull = tile[j].w * inverse * inverse * inverse;
      force.x += pull * rx, force.y += pull * ry, force.z += pull * rz;
    }
    __syncthreads();
  }
  forces[i] = force;
}

inline __device__ void add_across_warp(float *total, float term) {
  term = across_warp(term);
  if (threadIdx.x % Warp == 0)
    atomicAdd(total, term);
}

__global__ void nbody_backward(float4 *dbodies, float4 *dforces, const float4 *bodies, int n) {
  __shared__ float4 tile[Bodies], dtile[Bodies];
  int t = threadIdx.x, i = blockIdx.x * Bodies + t;
  float4 own = bodies[i], seed = take(dforces[i]), down = {};
  for (int first = 0; first < n; first += Bodies) {
    tile[t] = bodies[first + t];
    dtile[t] = {};
    __syncthreads();
    for (int j = 0; j < Bodies; j++) {
      float rx = tile[j].x - own.x, ry = tile[j].y - own.y, rz = tile[j].z - own.z;
      float inverse = rsqrtf(rx * rx + ry * ry + rz * rz + 0.5F), square = inverse * inverse;
      float pull = tile[j].w * square * inverse, along = seed.x * rx + seed.y * ry + seed.z * rz;
      float radial = -3 * along * pull * square;
      float3 d = {pull * seed.x + radial * rx, pull * seed.y + radial * ry,
                  pull * seed.z + radial * rz};
      down.x -= d.x, down.y -= d.y, down.z -= d.z;
      add_across_warp(&dtile[j].x, d.x), add_across_warp(&dtile[j].y, d.y);
      add_across_warp(&dtile[j].z, d.z), add_across_warp(&dtile[j].w, along * square * inverse);
    }
    __syncthreads();
    float4 &other = dbodies[first + t];
    atomicAdd(&other.x, dtile[t].x), atomicAdd(&other.y, dtile[t].y);
    atomicAdd(&other.z, dtile[t].z), atomicAdd(&other.w, dtile[t].w);
  }
  atomicAdd(&dbodies[i].x, down.x), atomicAdd(&dbodies[i].y, down.y);
  atomicAdd(&dbodies[i].z, down.z);
}

#endif
