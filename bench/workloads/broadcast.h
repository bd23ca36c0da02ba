// The pieces from which array-language compilers build a broadcast's loops.
#ifndef KINASE_BENCH_BROADCAST_H
#define KINASE_BENCH_BROADCAST_H

#include "harness/workload.h"

namespace BENCH_NAMESPACE {

// The first index varies fastest.
template <int Rank> struct Array {
  float *data;
  int64_t extent[Rank];

  int64_t count() const {
    int64_t product = 1;
    for (int64_t n : extent)
      product *= n;
    return product;
  }
};

// An extent of 1 pins its index to 0.
inline int64_t pinned(int64_t index, int64_t extent) { return extent == 1 ? 0 : index; }

// Whether a 1-based index must carry, with a guard against overflow.
inline bool isLast(int64_t index, int64_t extent) {
  return uint64_t(index) > INT64_MAX - 1 || index + 1 > extent || index == extent;
}

[[gnu::noinline]] inline float sumOfSquares(const float *y, int64_t count) {
  float sum = 0;
  for (int64_t i = 0; i < count; i++)
    sum += y[i] * y[i];
  return sum;
}

} // namespace BENCH_NAMESPACE

#endif
