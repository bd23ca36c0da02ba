// std::pow of complex numbers in all overloads, and its kin, on the axes and at whole exponents.
// LIBCXX: O0
// SLOW: its derivatives take long to optimise
#include <complex>

using Complex = std::complex<double>;

template <class T> static double mix(std::complex<T> z) { return z.real() + 0.75 * z.imag(); }

#define ROWS(ROW)                                                                                  \
  ROW(mix(std::pow(Complex(a, b), c)), {2, 0, 2.5}, {2, 0, 2}, {1, 0, 0}, {1, 0, 1}, {0, 1, 3})    \
  ROW(mix(std::pow(Complex(a, b), Complex(c, b))), {2, 0, 2}, {1, 0, 0}, {-1, 1, 1})               \
  ROW(mix(std::pow(a, Complex(b, c))), {2, 2, 0}, {1, 0, 0}, {-2, 1, 0})                           \
  ROW(mix(std::pow(Complex(a, b), 3) + std::pow(Complex(a, b), 2.0)), {0, 0}, {-2, 0}, {2, 0})     \
  ROW(mix(std::pow(Complex(a, b), 1.0) + std::pow(Complex(a, b), 3L)), {0, 0}, {-2, 0})            \
  ROW(mix(std::pow(std::complex<long double>(a, b), c)), {2, 0, 2}, {1, 1, 0.5})                   \
  ROW(mix(std::sqrt(Complex(a, b)) + std::tan(Complex(a, b)) * std::tanh(Complex(a, b))), {1, 0},  \
      {0, 1})                                                                                      \
  ROW(mix(std::asin(Complex(a, b)) * std::acos(Complex(a, b)) + std::atan(Complex(a, b))), {0, 0}, \
      {0.5, 0}, {0, 0.5})                                                                          \
  ROW(mix(std::asinh(Complex(a, b)) + std::atanh(Complex(a, b)) * std::acosh(Complex(a + 2, b))),  \
      {0, 0}, {0.5, 0}, {0, 0.5})

#include "rows.h"

static float in_float(float y) { return std::pow(std::complex<float>(2, y), 3.0f).imag(); }

int main() {
  check_rows();
  CHECK_NEAR(__enzyme_autodiff<float>((void *)in_float, 0.0f), 12, 1e-6);
  CHECK_NEAR(__enzyme_fwddiff<float>((void *)in_float, 0.0f, 1.0f), 12, 1e-6);
  return check_done();
}
