// Requests on the host, through launches, copies and streams.
//
// REQUIRES: cuda-toolkit
// RUN: %simt %s -I%S/Inputs --assemble
#include "host.h"

template <class T> __global__ void bend(T *y, const T *x, T a, int n) {
  int i = thread_index();
  if (i < n)
    y[i] = a * x[i] * x[i] + x[(i + 1) % n] / 2;
}

template <class T> __global__ void square(T *y, const T *x, int n) {
  for (int i = thread_index(); i < n; i += blockDim.x * gridDim.x)
    y[i] = x[i] * x[i] / 2 + T(0.25);
}

/// Each step overwrites what the one before it has read.
template <class T> T swapped(const T *x, T a) {
  Buffer<T> first(Inputs, x), second(Inputs);
  T *from = first, *to = second;
  for (int step = 0; step < 4; step++) {
    bend<<<2, 32>>>(to, from, a / 2, Inputs);
    T *old = from;
    from = to, to = old;
  }
  return first.digest();
}

template <class T> T in_place(const T *x, T a) {
  Buffer<T> u(Inputs, x), v(Inputs);
  T *given = u;
  int n = Inputs;
  void *arguments[] = {&given, &given, &n};
  cudaLaunchKernel((void *)square<T>, 1, 8, arguments, 0, nullptr);
  for (int step = 0; step < 2; step++) {
    bend<<<2, 32>>>(v + 0, u + 0, a, Inputs);
    cudaMemcpy(u, v, Inputs * sizeof(T), cudaMemcpyDeviceToDevice);
  }
  cudaMemset(u + 3, 0, 2 * sizeof(T));
  return u.digest() + v.digest();
}

/// Two streams read one array, and a third waits for both.
template <class T> T streams(const T *x, T a) {
  cudaStream_t all[3];
  cudaEvent_t done;
  T *pinned, *in, *out;
  for (cudaStream_t &each : all)
    cudaStreamCreateWithFlags(&each, cudaStreamNonBlocking);
  cudaEventCreate(&done);
  cudaMallocHost(&pinned, 2 * Inputs * sizeof(T));
  cudaMallocAsync(&in, Inputs * sizeof(T), all[0]);
  cudaMalloc(&out, 2 * Inputs * sizeof(T));
  for (int i = 0; i < Inputs; i++)
    pinned[i] = x[i] * a;
  cudaMemcpyAsync(in, pinned, Inputs * sizeof(T), cudaMemcpyHostToDevice, all[0]);
  cudaStreamSynchronize(all[0]);
  square<<<2, 8, 0, all[0]>>>(out, in, Inputs);
  square<<<3, 4, 0, all[1]>>>(out + Inputs, in, Inputs);
  for (int k = 0; k < 2; k++) {
    cudaEventRecord(done, all[k]);
    cudaStreamWaitEvent(all[2], done);
  }
  cudaMemcpyAsync(pinned, out, 2 * Inputs * sizeof(T), cudaMemcpyDeviceToHost, all[2]);
  cudaFreeAsync(in, all[2]);
  cudaStreamSynchronize(all[2]);
  T sum = 0;
  for (int i = 0; i < Inputs; i++)
    sum += pinned[i] * pinned[2 * Inputs - 1 - i];
  for (cudaStream_t each : all)
    cudaStreamDestroy(each);
  cudaEventDestroy(done);
  cudaFreeHost(pinned);
  cudaFree(out);
  return sum;
}

/// The host overwrites what a kernel has read.
template <class T> T managed(const T *x, T a) {
  T *u, sum = 0;
  cudaMallocManaged(&u, 2 * Inputs * sizeof(T));
  for (int step = 1; step <= 2; step++) {
    for (int i = 0; i < Inputs; i++)
      u[i] = x[i] * step + sum / 100;
    bend<<<2, 32>>>(u + Inputs, u, a, Inputs);
    cudaDeviceSynchronize();
    for (int i = 0; i < Inputs; i++)
      sum += u[Inputs + i] * u[i];
  }
  cudaFree(u);
  return sum;
}

double *workspace;
int *order;

__global__ void shuffle(int *index, int shift) {
  index[threadIdx.x] = (7 * threadIdx.x + shift) % Inputs;
}

__global__ void gather(double *y, const double *x, const int *index) {
  y[threadIdx.x] = x[index[threadIdx.x]] * x[threadIdx.x];
}

/// The globals are constant, so one borrows a shadow. The indices change between the launches.
template <class T> T borrowed(const T *x, T a) {
  Buffer<T> u(Inputs, x);
  shuffle<<<1, Inputs>>>(order, 1);
  gather<<<1, Inputs>>>(workspace, u, order);
  shuffle<<<1, Inputs>>>(order, 2);
  gather<<<1, Inputs>>>(u, workspace, order);
  return a * u.digest();
}

struct Field {
  bool doubled;
  double *values, gain;
  int size;
  float offset;
};

__constant__ double weights[2];
__device__ double staged[Inputs];

__global__ void stage(Field from) {
  staged[threadIdx.x] =
      from.values[threadIdx.x % from.size] * from.gain * (1 + from.doubled) + from.offset;
}

__global__ void unstage(const Field *to) {
  double v = staged[Inputs - 1 - threadIdx.x];
  to->values[threadIdx.x] *= to->gain * v * weights[0] + weights[1];
}

/// Structs by value and on the device, and variables in constant and global memory.
template <class T> T structs(const T *x, T a) {
  Buffer<T> u(Inputs, x);
  Field field = {true, u, a * x[0], Inputs, 0.5F};
  Buffer<Field> on_device(1, &field);
  for (int step = 0; step < 2; step++) {
    cudaMemcpyToSymbol(weights, x + 2 * step, sizeof weights);
    stage<<<1, Inputs>>>(field);
    unstage<<<1, Inputs>>>(on_device);
  }
  T last = 0;
  cudaMemcpyFromSymbol(&last, staged, sizeof last, sizeof last);
  return u.digest() * last;
}

/// The launch has only the bytes that the kernel itself needs.
__global__ void sum_of_squares(double *total, const double *x, int n) {
  extern __shared__ double part[];
  part[threadIdx.x] = thread_index() < n ? x[thread_index()] * x[thread_index()] : 0;
  for (int half = blockDim.x / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half)
      part[threadIdx.x] += part[threadIdx.x + half];
  }
  if (threadIdx.x == 0)
    atomicAdd(total, part[0]);
}

template <class T> T dynamic_shared(const T *x, T a) {
  Buffer<T> u(Inputs, x), total(1, &a);
  sum_of_squares<<<3, 16, 16 * sizeof(T)>>>(total, u, Inputs);
  sum_of_squares<<<1, 16, 40 << 10>>>(total, u, 9);
  return total.digest();
}

__global__ void wipe(int4 *words) { words[threadIdx.x] = {0, 0, 0, 0}; }

__global__ void list_odd(int *list, int *count) {
  if (threadIdx.x % 2)
    list[atomicAdd(count, 1)] = threadIdx.x;
}

/// Floats are overwritten as integers. A kernel of integers alone may use an atomic's result.
template <class T> T wiped(const T *x, T a) {
  Buffer<T> u(Inputs, x);
  int none = 0;
  Buffer<int> count(1, &none);
  wipe<<<1, 4>>>(reinterpret_cast<int4 *>(u + 2));
  list_odd<<<1, 8>>>(order, count);
  return a * u.digest();
}

template <class F> __global__ void for_each(int n, F body) {
  if (int i = thread_index(); i < n)
    body(i);
}

template <int power, class T> void raise_backwards(T *y, const T *end, int n) {
  for_each<<<2, 32>>>(n, [=] __device__(int i) { y[i] *= pow(end[-1 - i], power); });
}

/// One lambda gives two kernels. Their pointers are at the end of a block.
template <class T> T from_the_end(const T *x, T a) {
  Buffer<T> u(Inputs, x), v(Inputs, x);
  raise_backwards<2, T>(v, u + Inputs, Inputs);
  raise_backwards<3, T>(u, v + Inputs, 5);
  raise_backwards<3, T>(u + Inputs, v + Inputs, 0);
  return a * u.digest();
}

/// The first tile is filled again, the second has guarded indices, and in the last surplus threads
/// store the same value.
__global__ void tiled(double *y, const double *x, const int *index, int n) {
  __shared__ double padded[16], gathered[16], clamped[16];
  int t = threadIdx.x;
  double sum = x[t];
  for (int first = 0; first < n; first += 16) {
    int length = min(16, n - first), own = min(t, length - 1);
    padded[t] = first + t < n ? x[first + t] : 0.5;
    gathered[t] = first + t < n ? x[index[first + t]] : 0;
    clamped[own] = x[first + own] * x[0];
    __syncthreads();
    for (int j = 0; j < length; j++)
      sum = sin(sum * padded[15 - j] + gathered[j] * clamped[j]);
    __syncthreads();
  }
  y[t] = sum;
}

template <class T> T tiles(const T *x, T a) {
  Buffer<T> u(Inputs, x), y(16);
  shuffle<<<1, Inputs>>>(order, 3);
  tiled<<<1, 16>>>(y, u, order, Inputs);
  return a * y.digest();
}

/// The limit would give each thread a tape of many megabytes.
__global__ void root(double *y, const double *x, int limit) {
  double v = 1, square = x[threadIdx.x];
  for (int k = 0; k < limit && fabs(v * v - square) > 1e-14; k++)
    v = (v + square / v) / 2;
  y[threadIdx.x] = v;
}

template <class T> T limited(const T *x, T a) {
  Buffer<T> u(Inputs, x), y(Inputs);
  root<<<1, Inputs>>>(y, u, 1000000);
  return a * y.digest();
}

/// The caller's own arrays on the device end as a plain call leaves them.
void advance(double *u, double *v, int steps) {
  for (int step = 0; step < steps; step++) {
    square<<<1, 4>>>(v, u, 4);
    square<<<1, 4>>>(u, v, 4);
  }
}

void check_final_state() {
  double start[] = {0.5, 1, 1.25, 1.5}, ones[] = {1, 1, 1, 1}, end[4], slopes[4];
  Buffer<double> u(4, start), du(4, ones), v(4);
  __enzyme_autodiff((void *)advance, enzyme_dup, u + 0, du + 0, enzyme_const, v + 0, 2);
  cudaMemcpy(end, u, sizeof end, cudaMemcpyDeviceToHost);
  cudaMemcpy(slopes, du, sizeof slopes, cudaMemcpyDeviceToHost);
  for (int i = 0; i < 4; i++) {
    double value = start[i], slope = 1;
    for (int step = 0; step < 4; step++)
      slope *= value, value = value * value / 2 + 0.25;
    expect(end[i], value, 1e-12, "final state", i);
    expect(slopes[i], slope, 1e-12, "slope of the final state", i);
  }
}

int main() {
  cudaMalloc(&workspace, Inputs * sizeof(double));
  cudaMalloc(&order, Inputs * sizeof(int));
  CHECK_MODEL(swapped);
  CHECK_IN_FLOAT(in_place);
  CHECK_MODEL(streams);
  CHECK_MODEL(managed);
  CHECK_MODEL(borrowed);
  CHECK_MODEL(structs);
  CHECK_MODEL(dynamic_shared);
  CHECK_MODEL(wiped);
  CHECK_MODEL(from_the_end);
  CHECK_MODEL(tiles);
  CHECK_MODEL(limited);
  check_final_state();
  return check_done();
}
