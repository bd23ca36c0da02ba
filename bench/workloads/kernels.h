// Vectorised pieces from which reference gradients are built.
#ifndef KINASE_BENCH_KERNELS_H
#define KINASE_BENCH_KERNELS_H

#include "harness/workload.h"

#include <cmath>

namespace BENCH_NAMESPACE {

// Several registers' worth of numbers, which may lie anywhere in an array.
constexpr long lanes = 16;
using Lanes [[gnu::aligned(8), gnu::may_alias]] = double __attribute__((ext_vector_type(lanes)));
using Floats [[gnu::aligned(4), gnu::may_alias]] = float __attribute__((ext_vector_type(lanes)));

inline Lanes &lanesAt(double *values) { return *reinterpret_cast<Lanes *>(values); }
inline Floats &lanesAt(float *values) { return *reinterpret_cast<Floats *>(values); }

inline const Lanes &lanesAt(const double *values) {
  return *reinterpret_cast<const Lanes *>(values);
}

inline const Floats &lanesAt(const float *values) {
  return *reinterpret_cast<const Floats *>(values);
}

template <class Real> Real sumOf(const Real *values, long count) {
#pragma clang fp reassociate(on)
  Real sum = 0;
  for (long i = 0; i < count; i++)
    sum += values[i];
  return sum;
}

template <class Real> Real dotOf(const Real *a, const Real *b, long count) {
#pragma clang fp reassociate(on)
  Real sum = 0;
#pragma clang loop interleave_count(1)
  for (long i = 0; i < count; i++)
    sum += a[i] * b[i];
  return sum;
}

template <class Real>
void addScaled(Real *__restrict y, double a, const Real *__restrict x, long count) {
  for (long i = 0; i < count; i++)
    y[i] += Real(a) * x[i];
}

// A loop of its own, so that it can call a vector library.
[[gnu::noinline]] inline void exponentiate(double *values, long count) {
  for (long i = 0; i < count; i++)
    values[i] = std::exp(values[i]);
}

// Stores the softmax of `x` but for a factor, and returns that factor. It may work in place.
template <class Real>
[[gnu::always_inline]] inline Real softmaxWeights(const Real *x, Real *weights, long count) {
  Real largest = x[0];
  for (long i = 0; i < count; i++)
    largest = std::fmax(largest, x[i]);
  for (long i = 0; i < count; i++)
    weights[i] = std::exp(x[i] - largest);
  return 1 / sumOf(weights, count);
}

template <class Real> void softmaxInPlace(Real *x, long count) {
  Real factor = softmaxWeights(x, x, count);
  for (long i = 0; i < count; i++)
    x[i] *= factor;
}

template <class Real>
void transpose(const Real *__restrict in, Real *__restrict out, long rows, long cols) {
  for (long j = 0; j < cols; j++)
    for (long i = 0; i < rows; i++)
      out[j * rows + i] = in[i * cols + j];
}

template <class Real> struct StridedMatrix {
  const Real *data;
  long rowStride, columnStride;

  Real at(long i, long j) const { return data[i * rowStride + j * columnStride]; }
};

// C += A B, where A is m by k, B is k by n, and B and C are stored row by row.
template <class Real> struct Product {
  StridedMatrix<Real> a;
  const Real *b;
  long m, k, n, bStride = n, cStride = n;

  void addTo(Real *c) const {
    long i = 0;
    for (; i + 4 <= m; i += 4)
      addRows<4, sizeof(double) / sizeof(Real)>(c, i, 0);
    for (; i < m; i++)
      addRows<1, 2>(c, i, 0);
  }

private:
  // Keeps tiles of C in registers, and narrows them towards the end of the rows.
  template <int Height, int Width> void addRows(Real *c, long i, long j) const {
    for (; j + Width * lanes <= n; j += Width * lanes) {
      std::decay_t<decltype(lanesAt(c))> tile[Height][Width] = {};
      for (long l = 0; l < k; l++)
        for (int r = 0; r < Height; r++)
          for (int w = 0; w < Width; w++)
            tile[r][w] += a.at(i + r, l) * lanesAt(b + l * bStride + j + w * lanes);
      for (int r = 0; r < Height; r++)
        for (int w = 0; w < Width; w++)
          lanesAt(c + (i + r) * cStride + j + w * lanes) += tile[r][w];
    }
    if constexpr (Width > 1)
      addRows<Height, Width / 2>(c, i, j);
    else if (j < n)
      for (long r = i; r < i + Height; r++)
        for (long l = 0; l < k; l++)
          addScaled(c + r * cStride + j, a.at(r, l), b + l * bStride + j, n - j);
  }
};

using MatrixProduct = Product<double>;

} // namespace BENCH_NAMESPACE

#endif
