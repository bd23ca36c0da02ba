// sum((x * b + c)^2) over a 5-D array, with b broadcast along two dimensions. The four outer
// indices share one loop and carry like an odometer, and the arithmetic is too cheap to hide that.
//
// FLAGS: -fveclib=libmvec
// VARIANT: loop-passes-off -kinase-canonicalize-loops=false
#include "broadcast.h"

#include <cstdlib>

namespace BENCH_NAMESPACE {

// Where the row at these outer indices starts.
inline int64_t rowOf(const Array<5> *a, int64_t j, int64_t k, int64_t l, int64_t m) {
  const int64_t *n = a->extent;
  int64_t plane = (pinned(m, n[4]) * n[3] + pinned(l, n[3])) * n[2] + pinned(k, n[2]);
  return (plane * n[1] + pinned(j, n[1])) * n[0];
}

float energy(const Array<5> *x, const Array<5> *b, float c) {
  int64_t n0 = x->extent[0], n1 = x->extent[1], n2 = x->extent[2], n3 = x->extent[3],
          n4 = x->extent[4], count = x->count();
  float *y = static_cast<float *>(std::malloc(sizeof(float) * count));
  if (n1 != 0 && n2 != 0 && n3 != 0 && n4 != 0)
    for (int64_t j = 1, k = 1, l = 1, m = 1;;) {
      int64_t xRow = rowOf(x, j - 1, k - 1, l - 1, m - 1);
      int64_t bRow = rowOf(b, j - 1, k - 1, l - 1, m - 1);
      int64_t yRow = ((((m - 1) * n3 + l - 1) * n2 + k - 1) * n1 + j - 1) * n0;
      for (int64_t i = 0; i != n0; i++)
        y[yRow + i] = x->data[xRow + pinned(i, n0)] * b->data[bRow + pinned(i, b->extent[0])] + c;
      if (!isLast(j, n1))
        j++;
      else if (!isLast(k, n2))
        j = 1, k++;
      else if (!isLast(l, n3))
        j = k = 1, l++;
      else if (!isLast(m, n4))
        j = k = l = 1, m++;
      else
        break;
    }
  float sum = sumOfSquares(y, count);
  std::free(y);
  return sum;
}

inline void addRowGradient(const float *__restrict x, float *__restrict dx,
                           const float *__restrict b, float *__restrict db, float c, int64_t n) {
#pragma clang loop interleave_count(1)
  for (int64_t i = 0; i < n; i++) {
    float dy = 2 * (x[i] * b[i] + c);
    dx[i] += dy * b[i];
    db[i] += dy * x[i];
  }
}

// One fused pass over x, with strides for b, which must have x's first extent.
void addReferenceGradient(const Array<5> &x, float *dx, const Array<5> &b, float *db, float c) {
  int64_t stride[5], size = 1, at = 0;
  for (int axis = 0; axis < 5; size *= b.extent[axis++])
    stride[axis] = b.extent[axis] == 1 ? 0 : size;
  const int64_t *n = x.extent;
  for (int64_t m = 0; m < n[4]; m++)
    for (int64_t l = 0; l < n[3]; l++)
      for (int64_t k = 0; k < n[2]; k++)
        for (int64_t j = 0; j < n[1]; j++, at += n[0]) {
          int64_t row = m * stride[4] + l * stride[3] + k * stride[2] + j * stride[1];
          addRowGradient(x.data + at, dx + at, b.data + row, db + row, c, n[0]);
        }
}

struct BroadcastAffine {
  Array<5> x = bench::opaque(Array<5>{nullptr, {32, 8, 4, 8L * bench::scale(), 4}}), dx = x;
  Array<5> b = bench::opaque(Array<5>{nullptr, {32, 1, 4, 1, 4}}), db = b;
  float c = bench::opaque(0.5f);
  std::vector<float> values = bench::uniform<float>(x.count() + b.count(), -1, 1, 1);
  std::vector<float> gradient = std::vector<float>(values.size());

  BroadcastAffine() {
    x.data = values.data();
    b.data = x.data + x.count();
    dx.data = gradient.data();
    db.data = dx.data + x.count();
  }

  float primal() { return energy(&x, &b, c); }

  void reference() { addReferenceGradient(x, dx.data, b, db.data, c); }

  void automatic() {
    __enzyme_autodiff((void *)energy, enzyme_dup, &x, &dx, enzyme_dup, &b, &db, enzyme_const, c);
  }
};

BENCH_WORKLOAD(BroadcastAffine);

// Views with offsets into one block, whose strides are 0 along the broadcast dimensions.
struct View {
  int64_t offset, stride[5];

  View(int64_t offset, const int64_t *extent) : offset(offset) {
    for (int64_t axis = 0, size = 1; axis < 5; size *= extent[axis++])
      stride[axis] = extent[axis] == 1 ? 0 : size;
  }

  int64_t at(int64_t i, int64_t j, int64_t k, int64_t l, int64_t m) const {
    return offset + i * stride[0] + j * stride[1] + k * stride[2] + l * stride[3] + m * stride[4];
  }
};

float energyOfViews(const float *block, const View &x, const View &b, const int64_t *n, float c) {
  float sum = 0;
  for (int64_t m = 0; m < n[4]; m++)
    for (int64_t l = 0; l < n[3]; l++)
      for (int64_t k = 0; k < n[2]; k++)
        for (int64_t j = 0; j < n[1]; j++)
          for (int64_t i = 0; i < n[0]; i++) {
            float y = block[x.at(i, j, k, l, m)] * block[b.at(i, j, k, l, m)] + c;
            sum += y * y;
          }
  return sum;
}

struct WithViews : BroadcastAffine {
  View xView{0, x.extent}, bView{x.count(), b.extent};

  float primal() { return energyOfViews(values.data(), xView, bView, x.extent, c); }

  void automatic() {
    __enzyme_autodiff((void *)energyOfViews, enzyme_dup, values.data(), gradient.data(),
                      enzyme_const, &xView, enzyme_const, &bView, enzyme_const, &x.extent[0],
                      enzyme_const, c);
  }
};

BENCH_STYLE("views", WithViews);

} // namespace BENCH_NAMESPACE
