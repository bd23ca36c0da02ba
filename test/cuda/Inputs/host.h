// Checks requests on the host. A case is a function
//
//     template <class T> T model(const T *x, T a);
//
// of `Inputs` numbers in the host's memory and one more, which does its work on the device. Its
// central differences in `double` are the derivatives to expect.
#ifndef KINASE_TEST_HOST_H
#define KINASE_TEST_HOST_H

#include "checks.h"

#include <kinase/kinase.h>

constexpr int Inputs = 40;

/// Memory on the device.
template <class T> class Buffer {
public:
  explicit Buffer(int size, const T *from = nullptr) : size(size) {
    cudaMalloc(&data, size * sizeof(T));
    if (from)
      cudaMemcpy(data, from, size * sizeof(T), cudaMemcpyHostToDevice);
  }
  Buffer(const Buffer &) = delete;
  ~Buffer() { cudaFree(data); }
  operator T *() const { return data; }

  /// A sum with weights, taken on the host.
  T digest() const {
    T copy[4 * Inputs], sum = 0;
    cudaMemcpy(copy, data, size * sizeof(T), cudaMemcpyDeviceToHost);
    for (int i = 0; i < size; i++)
      sum += T(samples(9)(i)) * copy[i] * (1 + copy[i] / 4);
    return sum;
  }

private:
  int size;
  T *data = nullptr;
};

template <class T, T model(const T *, T), double reference(const double *, double)>
void check_model(const char *name, double tolerance = sizeof(T) == 4 ? 2e-4 : 1e-6) {
  constexpr double step = 1e-6, a = 0.625;
  T x[Inputs], dx[Inputs], direction[Inputs];
  double at[Inputs + 1], along = 0;
  for (int i = 0; i < Inputs; i++)
    at[i] = x[i] = samples(1)(i), dx[i] = samples(2)(i), direction[i] = samples(3)(i);
  at[Inputs] = a;
  struct Pair {
    T value, change;
  };
  Pair tangent =
      __enzyme_fwddiff<Pair>((void *)model, enzyme_primal_return, x, direction, T(a), T(2));
  Pair gradient = __enzyme_autodiff<Pair>((void *)model, enzyme_primal_return, x, dx, T(a));
  expect(tangent.value, reference(at, a), tolerance, name, -1);
  expect(gradient.value, tangent.value, tolerance, name, -2);
  for (int i = 0; i <= Inputs; i++) {
    double middle = at[i], slope = 0;
    for (double h : {step, -step}) {
      at[i] = middle + h;
      slope += reference(at, at[Inputs]) / (2 * h);
    }
    at[i] = middle;
    expect(i < Inputs ? dx[i] - samples(2)(i) : gradient.change, slope, tolerance, name, i);
    along += slope * (i < Inputs ? direction[i] : 2);
  }
  expect(tangent.change, along, tolerance, name, -3);
}

#define CHECK_MODEL(model) check_model<double, model<double>, model<double>>(#model)
#define CHECK_IN_FLOAT(model) check_model<float, model<float>, model<double>>(#model)

#endif
