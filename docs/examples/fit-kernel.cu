// Fits a decay curve to samples by gradient descent. Each thread has one sample.
#include <kinase/kinase.h>

#include <cmath>
#include <cstdio>
#include <cstdlib>

struct Curve {
  float height, rate;
};

__device__ void error_of(const Curve *curve, const float *time, const float *sample, float *loss,
                         int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) {
    float error = curve->height * expf(-curve->rate * time[i]) - sample[i];
    loss[i] = error * error / n;
  }
}

__global__ void gradient(const Curve *curve, Curve *d_curve, const float *time, const float *sample,
                         float *loss, float *d_loss, int n) {
  __enzyme_autodiff((void *)error_of, enzyme_dup, curve, d_curve, enzyme_const, time, enzyme_const,
                    sample, enzyme_dup, loss, d_loss, enzyme_const, n);
}

template <class T> T *allocate(int count) {
  T *block = nullptr;
  if (cudaError_t error = cudaMallocManaged(&block, count * sizeof(T))) {
    std::fprintf(stderr, "%s\n", cudaGetErrorString(error));
    std::exit(1);
  }
  return block;
}

int main() {
  constexpr int n = 64, block = 32;
  auto *curve = allocate<Curve>(1), *d_curve = allocate<Curve>(1);
  auto *time = allocate<float>(n), *sample = allocate<float>(n);
  auto *loss = allocate<float>(n), *d_loss = allocate<float>(n);
  for (int i = 0; i < n; i++) {
    time[i] = 2.0F * i / n;
    sample[i] = 2 * std::exp(-1.5F * time[i]);
  }

  *curve = {1, 1};
  for (int step = 0; step < 60; step++) {
    *d_curve = {0, 0};
    for (int i = 0; i < n; i++)
      d_loss[i] = 1; // The seeds: the gradient is that of the sum of the losses.
    gradient<<<n / block, block>>>(curve, d_curve, time, sample, loss, d_loss, n);
    if (cudaDeviceSynchronize() != cudaSuccess)
      return 1;
    curve->height -= 1.5F * d_curve->height;
    curve->rate -= 1.5F * d_curve->rate;
  }
  std::printf("height %.2f, rate %.2f\n", curve->height, curve->rate);
  return std::abs(curve->height - 2) + std::abs(curve->rate - 1.5F) < 0.01F ? 0 : 1;
}
