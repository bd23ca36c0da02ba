// Differentiates 100 launches of a nonlinear diffusion stencil, by the start and by the rate.
#include <kinase/kinase.h>

#include <cmath>
#include <cstdio>
#include <utility>
#include <vector>

constexpr int Cells = 96, Steps = 100;

__global__ void diffuse(double *next, const double *u, double rate, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n)
    next[i] = u[i] + rate * u[i] * (u[(i + n - 1) % n] - 2 * u[i] + u[(i + 1) % n]);
}

double energy(const double *start, double rate) {
  double *u, *next, end[Cells], sum = 0;
  cudaMalloc(&u, sizeof end);
  cudaMalloc(&next, sizeof end);
  cudaMemcpy(u, start, sizeof end, cudaMemcpyHostToDevice);
  for (int step = 0; step < Steps; step++) {
    diffuse<<<Cells / 32, 32>>>(next, u, rate, Cells);
    std::swap(u, next);
  }
  cudaMemcpy(end, u, sizeof end, cudaMemcpyDeviceToHost);
  cudaFree(u);
  cudaFree(next);
  for (double value : end)
    sum += value * value;
  return sum;
}

int main() {
  constexpr double rate = 0.2, h = 1e-6;
  std::vector<double> start(Cells), d_start(Cells);
  for (int i = 0; i < Cells; i++)
    start[i] = 1 + 0.5 * std::sin(0.2 * i);

  double d_rate = __enzyme_autodiff<double>((void *)energy, start.data(), d_start.data(), rate);

  // A central difference in the rate and in all cells at once.
  std::vector<double> above = start, below = start;
  double slope = d_rate;
  for (int i = 0; i < Cells; i++) {
    above[i] += h * std::cos(i);
    below[i] -= h * std::cos(i);
    slope += d_start[i] * std::cos(i);
  }
  double difference = (energy(above.data(), rate + h) - energy(below.data(), rate - h)) / (2 * h);
  std::printf("slope %.5f, by differences %.5f\n", slope, difference);
  return std::abs(slope - difference) < 1e-6 * std::abs(difference) ? 0 : 1;
}
