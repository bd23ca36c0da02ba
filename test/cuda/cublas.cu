// Requests on the host, through cuBLAS.
//
// REQUIRES: cuda-toolkit
// RUN: %simt %s -I%S/Inputs
#include "host.h"

#include <cublas_v2.h>
#include <type_traits>

#define BLAS(name, ...)                                                                            \
  [&] {                                                                                            \
    if constexpr (std::is_same_v<T, float>)                                                        \
      cublasS##name(__VA_ARGS__);                                                                  \
    else                                                                                           \
      cublasD##name(__VA_ARGS__);                                                                  \
  }()

cublasHandle_t handle;

/// All four pairs of transpositions, with padded columns and active factors.
template <class T> T products(const T *x, T a) {
  Buffer<T> u(Inputs, x), c(Inputs, x);
  T beta = x[0] / 2;
  for (cublasOperation_t left : {CUBLAS_OP_N, CUBLAS_OP_T})
    for (cublasOperation_t right : {CUBLAS_OP_N, CUBLAS_OP_T})
      BLAS(gemm, handle, left, right, 2, 3, 4, &a, u, 5, u + 20, 4, &beta, c + 1, 3);
  return c.digest();
}

/// With no `beta`, what was in the result does not count. A stride of 0 shares a factor.
template <class T> T strided(const T *x, T a) {
  Buffer<T> u(Inputs, x), c(18), d(12);
  T one = 1, zero = 0;
  BLAS(gemmStridedBatched, handle, CUBLAS_OP_T, CUBLAS_OP_N, 2, 3, 2, &a, u, 2, 4, u + 12, 2, 6,
       &zero, c, 2, 6, 3);
  BLAS(gemmStridedBatched, handle, CUBLAS_OP_N, CUBLAS_OP_T, 2, 2, 3, &one, c, 2, 6, u + 30, 2, 0,
       &zero, d, 2, 4, 3);
  return d.digest();
}

template <class T> T batched(const T *x, T a) {
  Buffer<T> u(Inputs, x), c(Inputs, x);
  T *pointers[] = {u, u + 8, u + 16, u + 8, c + 20, c + 2}, beta = 0.5;
  Buffer<T *> table(6, pointers);
  BLAS(gemmBatched, handle, CUBLAS_OP_N, CUBLAS_OP_T, 2, 2, 3, &a, table, 2, table + 2, 2, &beta,
       table + 4, 2, 2);
  return c.digest();
}

/// Each routine overwrites what an earlier one has read. Steps may be negative.
template <class T> T vectors(const T *x, T a) {
  Buffer<T> u(Inputs, x), v(Inputs, x);
  T dot = 0, norm = 0, beta = x[1];
  BLAS(gemv, handle, CUBLAS_OP_N, 3, 4, &a, u, 5, u + 20, 2, &beta, v, -1);
  BLAS(gemv, handle, CUBLAS_OP_T, 3, 4, &beta, u, 5, v, 1, &a, u + 30, 2);
  BLAS(dot, handle, 6, u + 28, 1, v, -2, &dot);
  BLAS(nrm2, handle, 7, v, 3, &norm);
  T factor = norm / dot;
  BLAS(axpy, handle, 10, &factor, u + 25, -1, v, 2);
  BLAS(scal, handle, 12, &factor, v, 1);
  BLAS(dot, handle, 5, v, 1, v, 1, &dot);
  return v.digest() + dot;
}

/// The factors and results stay on the device, with a handle and a stream of the function's own.
template <class T> T on_device(const T *x, T a) {
  Buffer<T> u(Inputs, x), scalars(2);
  cublasHandle_t own;
  cudaStream_t stream;
  cublasCreate(&own);
  cudaStreamCreate(&stream);
  cublasSetStream(own, stream);
  cublasSetPointerMode(own, CUBLAS_POINTER_MODE_DEVICE);
  BLAS(nrm2, own, 5, u, 1, scalars);
  BLAS(dot, own, 2, u + 5, 1, u + 7, 1, scalars + 1);
  BLAS(axpy, own, 8, scalars, u, 1, u + 10, 1);
  BLAS(gemm, own, CUBLAS_OP_N, CUBLAS_OP_N, 2, 2, 2, scalars + 1, u, 2, u + 10, 2, scalars, u + 30,
       2);
  cublasDestroy(own);
  cudaStreamDestroy(stream);
  return a * u.digest() / 100;
}

int main() {
  cublasCreate(&handle);
  CHECK_MODEL(products);
  CHECK_IN_FLOAT(products);
  CHECK_MODEL(strided);
  CHECK_MODEL(batched);
  CHECK_MODEL(vectors);
  CHECK_IN_FLOAT(vectors);
  CHECK_MODEL(on_device);
  return check_done();
}
