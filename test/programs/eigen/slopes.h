// Checks the derivatives of a function of N numbers against differences, at given points.
#ifndef KINASE_TEST_EIGEN_SLOPES_H
#define KINASE_TEST_EIGEN_SLOPES_H

#include "check.h"
#include <array>

using Function = double (*)(const double *);

template <Function f, size_t N> void check_gradient(std::array<double, N> x) {
  std::array<double, N> gradient = {};
  __enzyme_autodiff((void *)f, x.data(), gradient.data());
  for (size_t i = 0; i < N; ++i)
    CHECK_FD(gradient[i], f(x.data()), x[i]);
}

// Also compares the value with that of a plain call.
template <Function f, size_t N> void check_tangents(std::array<double, N> x, double tolerance = 0) {
  struct Dual {
    double value, tangent;
  };
  for (size_t i = 0; i < N; ++i) {
    std::array<double, N> direction = {};
    direction[i] = 1;
    Dual result =
        __enzyme_fwddiff<Dual>((void *)f, enzyme_primal_return, x.data(), direction.data());
    CHECK_NEAR(result.value, f(x.data()), tolerance);
    CHECK_FD(result.tangent, f(x.data()), x[i]);
  }
}

template <Function f, size_t N>
void check_both_modes(std::array<double, N> x, double tolerance = 1e-14) {
  check_gradient<f>(x);
  check_tangents<f>(x, tolerance);
}

template <Function f, size_t N> double first_slope(const double *x) {
  double gradient[N] = {};
  __enzyme_autodiff((void *)f, x, gradient);
  return gradient[0];
}

// Both modes over reverse mode. The first derivative, which has been checked, is the reference.
template <Function f, size_t N> void check_second_order(std::array<double, N> x) {
  check_both_modes<first_slope<f, N>>(x, 1e-7);
}

template <Function f, size_t N> void check_lanes(std::array<double, N> x) {
  std::array<double, N> first = {}, second = {1};
  __enzyme_autodiff((void *)f, enzyme_width, 2, enzyme_dup, x.data(), first.data(), second.data());
  CHECK_FD(first[0], f(x.data()), x[0]);
  CHECK_EQ(second[0], first[0] + 1);
  struct Tangents {
    double along[2];
  };
  first = {1}, second = {0, 1};
  auto tangents = __enzyme_fwddiff<Tangents>((void *)f, enzyme_width, 2, enzyme_dup, x.data(),
                                             first.data(), second.data());
  for (size_t i = 0; i < 2; ++i)
    CHECK_FD(tangents.along[i], f(x.data()), x[i]);
}

#endif
