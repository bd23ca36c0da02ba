// Vectorised pieces from which reference gradients are built.
#ifndef KINASE_BENCH_KERNELS_H
#define KINASE_BENCH_KERNELS_H

#include "harness/workload.h"

namespace BENCH_NAMESPACE {

// Several registers' worth of doubles, which may lie anywhere in an array.
constexpr long lanes = 16;
using Lanes [[gnu::aligned(8), gnu::may_alias]] = double __attribute__((ext_vector_type(lanes)));

inline Lanes &lanesAt(double *values) { return *reinterpret_cast<Lanes *>(values); }

inline const Lanes &lanesAt(const double *values) {
  return *reinterpret_cast<const Lanes *>(values);
}

inline double sumOf(const double *values, long count) {
#pragma clang fp reassociate(on)
  double sum = 0;
  for (long i = 0; i < count; i++)
    sum += values[i];
  return sum;
}

inline void addScaled(double *__restrict y, double a, const double *__restrict x, long count) {
  for (long i = 0; i < count; i++)
    y[i] += a * x[i];
}

inline void transpose(const double *__restrict in, double *__restrict out, long rows, long cols) {
  for (long j = 0; j < cols; j++)
    for (long i = 0; i < rows; i++)
      out[j * rows + i] = in[i * cols + j];
}

struct StridedMatrix {
  const double *data;
  long rowStride, columnStride;

  double at(long i, long j) const { return data[i * rowStride + j * columnStride]; }
};

// C += A B, where A is m by k, B is k by n, and B and C are stored row by row.
struct MatrixProduct {
  StridedMatrix a;
  const double *b;
  long m, k, n;

  void addTo(double *c) const {
    long i = 0;
    for (; i + 4 <= m; i += 4)
      addRows<4, 1>(c, i, 0);
    for (; i < m; i++)
      addRows<1, 2>(c, i, 0);
  }

private:
  // Keeps tiles of C in registers, and narrows them towards the end of the rows.
  template <int Height, int Width> void addRows(double *c, long i, long j) const {
    for (; j + Width * lanes <= n; j += Width * lanes) {
      Lanes tile[Height][Width] = {};
      for (long l = 0; l < k; l++)
        for (int r = 0; r < Height; r++)
          for (int w = 0; w < Width; w++)
            tile[r][w] += a.at(i + r, l) * lanesAt(b + l * n + j + w * lanes);
      for (int r = 0; r < Height; r++)
        for (int w = 0; w < Width; w++)
          lanesAt(c + (i + r) * n + j + w * lanes) += tile[r][w];
    }
    if constexpr (Width > 1)
      addRows<Height, Width / 2>(c, i, j);
    else if (j < n)
      for (long r = i; r < i + Height; r++)
        for (long l = 0; l < k; l++)
          addScaled(c + r * n + j, a.at(r, l), b + l * n + j, n - j);
  }
};

} // namespace BENCH_NAMESPACE

#endif
