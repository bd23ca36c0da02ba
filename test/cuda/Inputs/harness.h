// Checks a device function, its tangent and its gradient. A case is a struct with
//
//     static __device__ void f(const T *a, const T *b, T *y, const int *index, int n);
//     static void reference(const double *a, const double *b, double *y, const int *index, int n);
//     static Shape shape(int n);
//
// `reference` computes the same `y` in one thread of the host, and its central differences are the
// derivatives to expect.
#ifndef KINASE_TEST_HARNESS_H
#define KINASE_TEST_HARNESS_H

#include "checks.h"

#define DEVICE_FUNCTION                                                                            \
  static __device__ void f(const T *__restrict__ a, const T *__restrict__ b, T *__restrict__ y,    \
                           const int *__restrict__ index, int n)
#define REFERENCE                                                                                  \
  static void reference(const double *a, const double *b, double *y, const int *index, int n)

struct Shape {
  dim3 grid, block;
  /// The lengths of the arrays. `index` is as long as `y`, and its entries are below `n`.
  int a, b, y;
  size_t dynamic_bytes = 0;
};

template <class Case, class T>
__global__ void primal(const T *__restrict__ a, const T *__restrict__ b, T *__restrict__ y,
                       const int *__restrict__ index, int n) {
  Case::f(a, b, y, index, n);
}

template <class Case, class T>
__global__ void tangent(const T *__restrict__ a, T *__restrict__ da, const T *__restrict__ b,
                        T *__restrict__ db, T *__restrict__ y, T *__restrict__ dy,
                        const int *__restrict__ index, int n) {
  __enzyme_fwddiff((void *)Case::f, a, da, b, db, y, dy, enzyme_const, index, n);
}

template <class Case, class T>
__global__ void gradient(const T *__restrict__ a, T *__restrict__ da, const T *__restrict__ b,
                         T *__restrict__ db, T *__restrict__ y, T *__restrict__ dy,
                         const int *__restrict__ index, int n) {
  __enzyme_autodiff((void *)Case::f, a, da, b, db, y, dy, enzyme_const, index, n);
}

template <class T> struct Buffers {
  Buffers(Shape s, int n) : a(s.a), da(s.a), b(s.b), db(s.b), y(s.y), dy(s.y), index(s.y) {
    a.fill(samples(1));
    b.fill(samples(2));
    index.fill([=](int i) { return ((i + 1U) * (i + 3U) * 2654435761U >> 7) % n; });
    reset();
  }

  /// No shadow starts at zero, so a sum that overwrites is seen.
  void reset() {
    y.fill(samples(4));
    da.fill(samples(5));
    db.fill(samples(6));
    dy.fill(samples(7));
  }

  Array<T> a, da, b, db, y, dy;
  Array<int> index;
};

template <class Case, class T> class Checker {
public:
  Checker(int n, Shape s) : n(n), s(s), got(s, n), want(s, n), above(s.y) {}

  void run() {
    primal<Case, T><<<s.grid, s.block, s.dynamic_bytes>>>(got.a, got.b, got.y, got.index, n);
    expect_primal();
    launch(tangent<Case, T>);
    expect_tangent();
    launch(gradient<Case, T>);
    expect_gradient(got.da, want.a, want.da, "da");
    expect_gradient(got.db, want.b, want.db, "db");
  }

private:
  static constexpr double step = 1e-6, tolerance = sizeof(T) == 4 ? 2e-4 : 1e-6;

  template <class Kernel> void launch(Kernel kernel) {
    got.reset();
    kernel<<<s.grid, s.block, 2 * s.dynamic_bytes>>>(got.a, got.da, got.b, got.db, got.y, got.dy,
                                                     got.index, n);
    expect_primal();
  }

  void evaluate(Array<double> &y) { Case::reference(want.a, want.b, y, want.index, n); }

  void expect_primal() {
    wait_for_kernel();
    want.reset();
    evaluate(want.y);
    for (int i = 0; i < s.y; i++)
      expect(got.y[i], want.y[i], tolerance, "y", i);
  }

  void expect_tangent() {
    for (double h : {step, -step}) {
      Array<double> &y = h > 0 ? above : want.y;
      want.a.fill([&](int i) { return samples(1)(i) + h * want.da[i]; });
      want.b.fill([&](int i) { return samples(2)(i) + h * want.db[i]; });
      y.fill([&](int i) { return samples(4)(i) + h * want.dy[i]; });
      evaluate(y);
    }
    for (int i = 0; i < s.y; i++)
      expect(got.dy[i], (above[i] - want.y[i]) / (2 * step), tolerance, "tangent", i);
    want.a.fill(samples(1));
    want.b.fill(samples(2));
  }

  void expect_gradient(Array<T> &shadow, Array<double> &x, Array<double> &start, const char *name) {
    for (int i = 0; i < x.size; i++) {
      double at = x[i], sum = start[i];
      for (Array<double> *y : {&above, &want.y}) {
        x[i] = y == &above ? at + step : at - step;
        y->fill(samples(4));
        evaluate(*y);
      }
      x[i] = at;
      for (int j = 0; j < s.y; j++)
        sum += want.dy[j] * (above[j] - want.y[j]) / (2 * step);
      expect(shadow[i], sum, tolerance, name, i);
    }
  }

  int n;
  Shape s;
  Buffers<T> got;
  Buffers<double> want;
  Array<double> above;
};

template <template <class> class Case, class T> void check(int n, Shape shape) {
  int before = failures;
  Checker<Case<T>, T>(n, shape).run();
  if (failures != before)
    printf("failed: %s\n", __PRETTY_FUNCTION__);
}

template <template <class> class Case, class T> void check(int n) {
  check<Case, T>(n, Case<T>::shape(n));
}

/// In both precisions.
template <template <class> class Case> void check(int n) {
  check<Case, float>(n);
  check<Case, double>(n);
}

#endif
