// Runs each layer's forward and reference backward kernels, and then a request on its host
// function, and checks that the gradients agree. With -DREPETITIONS it uses sizes that fill a GPU,
// and times both.
#include "checks.h"
#include "layers.h"
#include "timing.h"

#include <kinase/kinase.h>
#include <vector>

/// An array on the device, and its shadow.
struct Dual {
  Dual(int size, unsigned stream, bool has_seeds) : size(size) {
    std::vector<float> values(size), seeds(size);
    for (int i = 0; i < size; i++)
      values[i] = samples(stream)(i) - 0.5, seeds[i] = has_seeds ? samples(stream + 10)(i) : 0;
    cudaMalloc(&v, size * sizeof(float));
    cudaMalloc(&d, size * sizeof(float));
    cudaMemcpy(v, values.data(), size * sizeof(float), cudaMemcpyHostToDevice);
    cudaMemcpy(d, seeds.data(), size * sizeof(float), cudaMemcpyHostToDevice);
  }
  Dual(const Dual &) = delete;
  ~Dual() { cudaFree(v), cudaFree(d); }

  std::vector<float> gradient() const {
    std::vector<float> copy(size);
    cudaMemcpy(copy.data(), d, size * sizeof(float), cudaMemcpyDeviceToHost);
    return copy;
  }

  int size;
  float *v = nullptr, *d = nullptr;
};

/// A layer has an output `y`, up to three inputs, and room to save two numbers for each row.
struct Arrays {
  Arrays(int y, int a, int b, int c)
      : y(y, 1, true), a(a, 2, false), b(b, 3, false), c(c, 4, false), saved(y, 5, false) {}
  Dual y, a, b, c, saved;
};

constexpr int Threads = 256, Width = 768;

struct LayerNorm {
  static Arrays arrays(int n) { return {n * Width, n * Width, Width, Width}; }
  static void forward(float *y, const float *a, const float *b, const float *c, float *saved,
                      int n) {
    layernorm<<<blocks(n * Warp, Threads), Threads>>>(y, saved, saved + n, a, b, c, n, Width);
  }
  static void backward(Arrays &m, int n) {
    layernorm_backward<<<blocks(n * Warp, Threads), Threads, 2 * Width * sizeof(float)>>>(
        m.a.d, m.b.d, m.c.d, m.y.d, m.saved.v, m.saved.v + n, m.a.v, m.b.v, n, Width);
  }
};

struct Softmax {
  static Arrays arrays(int n) { return {n * Width, n * Width, 1, 1}; }
  static void forward(float *y, const float *a, const float *, const float *, float *, int n) {
    softmax<<<blocks(n * Warp, Threads), Threads>>>(y, a, n, Width);
  }
  static void backward(Arrays &m, int n) {
    softmax_backward<<<blocks(n * Warp, Threads), Threads>>>(m.a.d, m.y.d, m.y.v, n, Width);
  }
};

struct Gelu {
  static Arrays arrays(int n) { return {n, n, 1, 1}; }
  static void forward(float *y, const float *a, const float *, const float *, float *, int n) {
    gelu<<<blocks(n, Threads), Threads>>>(y, a, n);
  }
  static void backward(Arrays &m, int n) {
    gelu_backward<<<blocks(n, Threads), Threads>>>(m.a.d, m.y.d, m.a.v, n);
  }
};

struct Matmul {
  static Arrays arrays(int n) { return {n * n, n * n, n * n, 1}; }
  static void forward(float *y, const float *a, const float *b, const float *, float *, int n) {
    matmul<<<dim3(blocks(n, Tile), blocks(n, Tile)), dim3(Tile, Tile)>>>(y, a, b, n);
  }
  static void backward(Arrays &m, int n) {
    matmul_backward<<<dim3(blocks(n, Tile), blocks(n, Tile)), dim3(Tile, Tile)>>>(
        m.a.d, m.b.d, m.y.d, m.a.v, m.b.v, n);
  }
};

struct NBody {
  static Arrays arrays(int n) { return {4 * n, 4 * n, 1, 1}; }
  static void forward(float *y, const float *a, const float *, const float *, float *, int n) {
    nbody<<<n / Bodies, Bodies>>>((float4 *)y, (const float4 *)a, n);
  }
  static void backward(Arrays &m, int n) {
    nbody_backward<<<n / Bodies, Bodies>>>((float4 *)m.a.d, (float4 *)m.y.d, (float4 *)m.a.v, n);
  }
};

/// The simulator's counts come between these lines.
template <class Work> void count(const char *contestant, const char *name, Work work) {
  wait_for_kernel();
  printf("begin %s<%s\n", contestant, name);
  work();
  wait_for_kernel();
  printf("end\n");
}

template <class Layer> void measure(const char *name, int small, int large) {
  int n = on_gpu ? large : small;
  Arrays got = Layer::arrays(n), want = Layer::arrays(n);
  auto run_reference = [&] {
    Layer::forward(want.y.v, want.a.v, want.b.v, want.c.v, want.saved.v, n);
    Layer::backward(want, n);
  };
  auto run_gradient = [&] {
    __enzyme_autodiff((void *)Layer::forward, got.y.v, got.y.d, got.a.v, got.a.d, got.b.v, got.b.d,
                      got.c.v, got.c.d, got.saved.v, got.saved.d, n);
  };
  count("reference", name, run_reference);
  count("gradient", name, run_gradient);
  for (Dual Arrays::*input : {&Arrays::a, &Arrays::b, &Arrays::c}) {
    std::vector<float> ours = (got.*input).gradient(), theirs = (want.*input).gradient();
    for (size_t i = 0; i < ours.size(); i++)
      expect(ours[i], theirs[i], tolerance_of_sums, name, i);
  }
  report_time("reference", name, run_reference);
  report_time("gradient", name, run_gradient);
}

#define MEASURE(Layer, small, large) measure<Layer>(#Layer, small, large)

int main() {
  MEASURE(LayerNorm, 32, 8192);
  MEASURE(Softmax, 32, 8192);
  MEASURE(Gelu, 8192, 1 << 24);
  MEASURE(Matmul, 60, 1024);
  MEASURE(NBody, 256, 8192);
  return check_done();
}
