// Where a request stands in its kernel, and what it is given.
//
// RUN: %simulate --counts %assemble | FileCheck %s
#include "harness.h"

static __device__ double product(const double *x, const double *z) { return sin(*x) * *z; }

/// Shadows in local and in shared memory, and a missing one.
__global__ void own_shadows(const double *x, double *out) {
  __shared__ double z, dz;
  if (threadIdx.x == 0)
    z = 3, dz = 0;
  __syncthreads();
  double local = x[threadIdx.x], dlocal = 0;
  __enzyme_autodiff((void *)product, &local, &dlocal, &z, &dz);
  __enzyme_autodiff((void *)product, &local, &dlocal, &z, static_cast<double *>(nullptr));
  __syncthreads();
  out[threadIdx.x] = dlocal + dz;
}

/// Each thread gives its value to the one before, round a ring of `n`.
static __device__ double passed(const double *x, int n) {
  __shared__ double ring[32];
  ring[threadIdx.x] = x[threadIdx.x] * x[threadIdx.x];
  __syncthreads();
  double next = ring[(threadIdx.x + 1) % n];
  __syncthreads();
  return next * x[threadIdx.x];
}

/// The other threads have left, and the request is made twice.
__global__ void some_threads(const double *x, double *dx, int n) {
  if (threadIdx.x < n)
    for (int repeat = 0; repeat < n / 5; repeat++)
      __enzyme_autodiff((void *)passed, x, dx, n);
}

static __device__ void gradient_of_ring(const double *x, double *dx, int n) {
  __enzyme_autodiff((void *)passed, x, dx, n);
}

__global__ void second_order(const double *x, const double *v, double *dx, double *hv, int n) {
  __enzyme_fwddiff((void *)gradient_of_ring, x, v, dx, hv, n);
}

__global__ void two_lanes(const double *x, double *first, double *second, int n) {
  __enzyme_autodiff((void *)passed, enzyme_width, 2, x, first, second, n);
}

/// The tape passes from one launch to the next.
__global__ void first_half(const double *x, double *dx, void **tapes) {
  int t = threadIdx.x;
  tapes[t] = __enzyme_augmentfwd((void *)product, enzyme_noret, x + t, dx + t, x, dx);
}

__global__ void second_half(const double *x, double *dx, void **tapes) {
  int t = threadIdx.x;
  __enzyme_reverse((void *)product, x + t, dx + t, x, dx, 1.0, tapes[t]);
}

template <int bound> static __device__ double iterated(double x, int n) {
  for (int k = 0; k < n && (!bound || k < bound); k++)
    x = sin(x) + 0.001 * x * x;
  return x;
}

template <int bound> __global__ void slopes(double *out, int n) {
  out[threadIdx.x] = __enzyme_autodiff<double>((void *)iterated<bound>, 0.5, n) -
                     __enzyme_fwddiff<double>((void *)iterated<bound>, 0.5, 1.0, n);
}

struct View {
  double *data;
  int size;
};

static __device__ double last_square(View v) { return v.data[v.size - 1] * v.data[v.size - 1]; }

/// A struct without floats has a shadow that is passed by value.
__global__ void through_view(View v, View dv) {
  __enzyme_autodiff((void *)last_square, enzyme_dup, v, dv);
}

int main() {
  constexpr int n = 10;
  Array<double> x(n), v(n), out(n), hv(n);
  x.fill(samples(1));
  v.fill(samples(2));
  auto next = [](int i) { return (i + 1) % n; };
  auto before = [](int i) { return (i + n - 1) % n; };

  own_shadows<<<1, n>>>(x, out);
  wait_for_kernel();
  double sines = 0;
  for (int i = 0; i < n; i++)
    sines += sin(x[i]);
  for (int i = 0; i < n; i++)
    expect(out[i], 6 * cos(x[i]) + sines, 1e-12, "own", i);

  out.fill([](int) { return 0; });
  some_threads<<<1, 32>>>(x, out, n);
  wait_for_kernel();
  for (int i = 0; i < n; i++)
    expect(out[i], 2 * (x[next(i)] * x[next(i)] + 2 * x[i] * x[before(i)]), 1e-12, "ring", i);

  second_order<<<1, n>>>(x, v, out, hv, n);
  wait_for_kernel();
  for (int i = 0; i < n; i++)
    expect(hv[i], 2 * (x[next(i)] * v[next(i)] + v[i] * x[before(i)] + x[i] * v[before(i)]), 1e-12,
           "hv", i);

  out.fill([](int) { return 0; });
  hv.fill([](int) { return 1; });
  two_lanes<<<1, n>>>(x, out, hv, n);
  wait_for_kernel();
  for (int i = 0; i < n; i++) {
    expect(out[i], x[next(i)] * x[next(i)] + 2 * x[i] * x[before(i)], 1e-12, "lane", i);
    expect(hv[i], out[i] + 1, 1e-12, "other lane", i);
  }

  out.fill([](int) { return 0; });
  through_view<<<1, 1>>>({x, n}, {out, n});
  wait_for_kernel();
  expect(out[n - 1], 2 * x[n - 1], 1e-12, "view", n - 1);

  Array<void *> tapes(n);
  out.fill([](int) { return 0; });
  first_half<<<1, n>>>(x, out, tapes);
  second_half<<<1, n>>>(x, out, tapes);
  wait_for_kernel();
  for (int i = 0; i < n; i++)
    expect(out[i], x[0] * cos(x[i]) + (i ? 0 : sines), 1e-12, "split", i);

  // A bound keeps the tape in local memory. Without one it goes on in the heap, and is freed.
  // CHECK: slopes<400>: {{.*}} mallocs=0
  slopes<400><<<1, n>>>(out, 400);
  wait_for_kernel();
  expect(out[0], 0, 1e-12, "bounded", 0);
  // CHECK: slopes<0>: {{.*}} mallocs=[[MALLOCS:[1-9][0-9]*]] frees=[[MALLOCS]]
  slopes<0><<<1, n>>>(out, 400);
  wait_for_kernel();
  expect(out[0], 0, 1e-12, "unbounded", 0);
  return check_done();
}
