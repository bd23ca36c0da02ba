// Trains a transformer block to predict the next token, from one request on its host function.
// First it checks the gradient against central differences of the same model on the CPU.
#include <kinase/kinase.h>

#include <cmath>
#include <cstdio>
#include <cublas_v2.h>
#include <vector>

constexpr int Length = 8, Width = 8, Hidden = 16, Tokens = 6, Warp = 32;

/// Where each array starts among the weights. A matrix has a row for each of its outputs.
enum : int {
  Embedding = 0,
  Position = Embedding + Tokens * Width,
  FirstNorm = Position + Length * Width,
  Qkv = FirstNorm + 2 * Width,
  Projection = Qkv + 3 * Width * Width,
  SecondNorm = Projection + Width * Width,
  Up = SecondNorm + 2 * Width,
  Down = Up + Hidden * Width,
  Head = Down + Width * Hidden,
  Weights = Head + Tokens * Width
};

// Each block has a row, and is one warp.

__device__ float warp_sum(float v) {
  for (int step = Warp / 2; step > 0; step /= 2)
    v += __shfl_xor_sync(~0U, v, step);
  return v;
}

__device__ float warp_softmax(float score) {
  float top = score;
  for (int step = Warp / 2; step > 0; step /= 2)
    top = fmaxf(top, __shfl_xor_sync(~0U, top, step));
  float weight = expf(score - top);
  return weight / warp_sum(weight);
}

__global__ void embed(float *x, const int *text, const float *weights) {
  int row = blockIdx.x, i = threadIdx.x;
  x[row * Width + i] =
      weights[Embedding + text[row] * Width + i] + weights[Position + row * Width + i];
}

__global__ void layernorm(float *y, const float *x, const float *gain_and_bias) {
  int row = blockIdx.x, i = threadIdx.x;
  float v = i < Width ? x[row * Width + i] : 0, mean = warp_sum(v) / Width;
  float scale = rsqrtf(warp_sum(i < Width ? (v - mean) * (v - mean) : 0) / Width + 1e-5F);
  if (i < Width)
    y[row * Width + i] = (v - mean) * scale * gain_and_bias[i] + gain_and_bias[Width + i];
}

__global__ void causal_softmax(float *scores) {
  int row = blockIdx.x, i = threadIdx.x;
  float share = warp_softmax(i <= row ? scores[row * Length + i] : -INFINITY);
  if (i < Length)
    scores[row * Length + i] = share;
}

template <class T> __host__ __device__ T gelu_of(T v) { return v / 2 * (1 + erf(v / sqrt(T(2)))); }

__global__ void gelu(float *x) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  x[i] = gelu_of(x[i]);
}

__global__ void cross_entropy(float *total, const float *logits, const int *text) {
  int row = blockIdx.x, i = threadIdx.x;
  float share = warp_softmax(i < Tokens ? logits[row * Tokens + i] : -INFINITY);
  if (i == text[row + 1])
    atomicAdd(total, -logf(share) / Length);
}

cublasHandle_t blas;

/// y = x * matrix^T + keep * y, by rows.
void linear(float *y, const float *x, const float *matrix, int outputs, int inputs,
            float keep = 0) {
  float one = 1;
  cublasSgemm(blas, CUBLAS_OP_T, CUBLAS_OP_N, outputs, Length, inputs, &one, matrix, inputs, x,
              inputs, &keep, y, outputs);
}

struct Array {
  explicit Array(int count) { cudaMalloc(&data, count * sizeof(float)); }
  Array(const Array &) = delete;
  ~Array() { cudaFree(data); }
  operator float *() const { return data; }
  float *data = nullptr;
};

float loss(const float *weights, const int *text) {
  Array x(Length * Width), normal(Length * Width), qkv(Length * 3 * Width), scores(Length * Length);
  Array mixed(Length * Width), hidden(Length * Hidden), logits(Length * Tokens), total(1);
  float scale = 1 / std::sqrt(float(Width)), one = 1, zero = 0, result = 0;
  embed<<<Length, Width>>>(x, text, weights);

  layernorm<<<Length, Warp>>>(normal, x, weights + FirstNorm);
  linear(qkv, normal, weights + Qkv, 3 * Width, Width);
  cublasSgemm(blas, CUBLAS_OP_T, CUBLAS_OP_N, Length, Length, Width, &scale, qkv + Width, 3 * Width,
              qkv, 3 * Width, &zero, scores, Length);
  causal_softmax<<<Length, Warp>>>(scores);
  cublasSgemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, Width, Length, Length, &one, qkv + 2 * Width,
              3 * Width, scores, Length, &zero, mixed, Width);
  linear(x, mixed, weights + Projection, Width, Width, 1);

  layernorm<<<Length, Warp>>>(normal, x, weights + SecondNorm);
  linear(hidden, normal, weights + Up, Hidden, Width);
  gelu<<<Length, Hidden>>>(hidden);
  linear(x, hidden, weights + Down, Width, Hidden, 1);

  linear(logits, x, weights + Head, Tokens, Width);
  cudaMemset(total, 0, sizeof(float));
  cross_entropy<<<Length, Warp>>>(total, logits, text);
  cudaMemcpy(&result, total, sizeof result, cudaMemcpyDeviceToHost);
  return result;
}

#include "transformer-on-cpu.h"

int main() {
  const int letters[Length + 1] = {0, 1, 2, 1, 3, 4, 1, 5, 0};
  float *weights, *gradient;
  int *text;
  cublasCreate(&blas);
  cudaMallocManaged(&weights, Weights * sizeof(float));
  cudaMallocManaged(&gradient, Weights * sizeof(float));
  cudaMalloc(&text, sizeof letters);
  cudaMemcpy(text, letters, sizeof letters, cudaMemcpyHostToDevice);
  for (int i = 0; i < Weights; i++)
    weights[i] = 0.4F * std::sin(1.7F * i * i), gradient[i] = 0;

  float first = loss(weights, text);
  for (int step = 0; step < 12; step++) {
    __enzyme_autodiff((void *)loss, enzyme_dup, weights, gradient, enzyme_const, text);
    if (step == 0 && !agrees_with_cpu(weights, gradient, letters))
      return 1;
    for (int i = 0; i < Weights; i++)
      weights[i] -= 0.5F * gradient[i], gradient[i] = 0;
  }
  float last = loss(weights, text);
  std::printf("the loss falls from %.2f to %.2f\n", first, last);
  return last < first / 2 ? 0 : 1;
}
