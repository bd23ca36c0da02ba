// Shortcuts at equalities, which every thread takes.
//
// RUN: %simulate --counts %assemble | FileCheck %s
#include "harness.h"

template <class T> struct SkippedUpdate {
  DEVICE_FUNCTION {
    if (int i = thread_index(); i < n) {
      T factor = a[i] - T(samples_at(i));
      if (factor != 0)
        y[i] += factor * exp(b[i]);
      y[i] *= factor == 0 ? 1 : exp(factor * b[i]);
    }
  }
  REFERENCE {
    for (int i = 0; i < n; i++) {
      double factor = a[i] - samples_at(i);
      y[i] = (y[i] + factor * exp(b[i])) * exp(factor * b[i]);
    }
  }
  static Shape shape(int n) { return {blocks(n, 32), 32, n, n, n}; }

  /// What the harness puts in `a`.
  static __host__ __device__ double samples_at(int i) {
    return 0.25 + ((i + 1U) * (i + 1U) * 2654435761U >> 20) / 4096.0;
  }
};

int main() {
  // CHECK: gradient<SkippedUpdate<float>{{.*}} mallocs=0
  check<SkippedUpdate>(8);
  return check_done();
}
