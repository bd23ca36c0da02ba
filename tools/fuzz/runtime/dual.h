// Dual numbers of any depth: Dual<double> carries one derivative, Dual<Dual<double>> two and the
// mixed second derivative.
#pragma once
#include "interface.h"

template <class T> struct Dual {
  T value, slope;

  Dual() = default;
  Dual(double constant) : value(constant), slope(0.0) {}
  Dual(T value, T slope) : value(value), slope(slope) {}

  friend Dual operator-(Dual x) { return {-x.value, -x.slope}; }
  friend Dual operator+(Dual x, Dual y) { return {x.value + y.value, x.slope + y.slope}; }
  friend Dual operator-(Dual x, Dual y) { return x + -y; }
  friend Dual operator*(Dual x, Dual y) {
    return {x.value * y.value, x.slope * y.value + x.value * y.slope};
  }
  friend Dual operator/(Dual x, Dual y) {
    T quotient = x.value / y.value;
    return {quotient, (x.slope - quotient * y.slope) / y.value};
  }
};

#define FUZZ_RULE(name, derivative)                                                                \
  template <class T> Dual<T> name(Dual<T> argument) {                                              \
    T x = argument.value;                                                                          \
    return {name(x), (derivative) * argument.slope};                                               \
  }
FUZZ_RULE(sin, cos(x))
FUZZ_RULE(cos, -sin(x))
FUZZ_RULE(tan, 1 / (cos(x) * cos(x)))
FUZZ_RULE(asin, 1 / sqrt(1 - x * x))
FUZZ_RULE(acos, -1 / sqrt(1 - x * x))
FUZZ_RULE(atan, 1 / (1 + x * x))
FUZZ_RULE(sinh, cosh(x))
FUZZ_RULE(cosh, sinh(x))
FUZZ_RULE(tanh, 1 - tanh(x) * tanh(x))
FUZZ_RULE(asinh, 1 / sqrt(1 + x * x))
FUZZ_RULE(exp, exp(x))
FUZZ_RULE(exp2, exp2(x) * log(2.0))
FUZZ_RULE(expm1, exp(x))
FUZZ_RULE(log, 1 / x)
FUZZ_RULE(log2, 1 / (x * log(2.0)))
FUZZ_RULE(log10, 1 / (x * log(10.0)))
FUZZ_RULE(log1p, 1 / (1 + x))
FUZZ_RULE(sqrt, 0.5 / sqrt(x))
FUZZ_RULE(cbrt, cbrt(x) / (3 * x))
FUZZ_RULE(erf, exp(-x *x) / sqrt(atan(1.0)))
FUZZ_RULE(erfc, -exp(-x *x) / sqrt(atan(1.0)))
#undef FUZZ_RULE

template <class T> Dual<T> pow(Dual<T> x, double exponent) {
  return {pow(x.value, exponent), exponent * pow(x.value, exponent - 1) * x.slope};
}

template <class T> Dual<T> atan2(Dual<T> y, Dual<T> x) {
  return {atan2(y.value, x.value),
          (x.value * y.slope - y.value * x.slope) / (x.value * x.value + y.value * y.value)};
}
