// What a generated program and the driver know about each other.
//
// A program is compiled twice: on doubles, with the plugin (the subject), and on dual numbers,
// without it (the reference). Parsing system headers would take longer than compiling most
// programs, so the few library functions that they call are declared here.
#pragma once
#include "elsewhere.h"

// clang-format off
#define FUZZ_DOUBLE_FUNCTIONS(X)                                                                   \
  X(sin) X(cos) X(tan) X(asin) X(acos) X(atan) X(sinh) X(cosh) X(tanh) X(asinh) X(exp) X(exp2)     \
  X(expm1) X(log) X(log2) X(log10) X(log1p) X(sqrt) X(cbrt) X(erf) X(erfc)
#define FUZZ_FLOAT_FUNCTIONS(X) X(sin) X(cos) X(tanh) X(exp) X(sqrt)
#define FUZZ_KINKED_FUNCTIONS(X) X(fabs) X(floor)
#define FUZZ_BINARY_FUNCTIONS(X) X(pow) X(atan2) X(hypot) X(fmin) X(fmax) X(copysign)
#define FUZZ_OPERATORS(X) X(+) X(-) X(*) X(/)
// clang-format on

extern "C" {
#define FUZZ_DECLARE(name) double name(double) noexcept;
FUZZ_DOUBLE_FUNCTIONS(FUZZ_DECLARE)
FUZZ_KINKED_FUNCTIONS(FUZZ_DECLARE)
#undef FUZZ_DECLARE
#define FUZZ_DECLARE(name) float name##f(float) noexcept;
FUZZ_FLOAT_FUNCTIONS(FUZZ_DECLARE)
#undef FUZZ_DECLARE
#define FUZZ_DECLARE(name) double name(double, double) noexcept;
FUZZ_BINARY_FUNCTIONS(FUZZ_DECLARE)
#undef FUZZ_DECLARE
double fma(double, double, double) noexcept;

void *malloc(__SIZE_TYPE__) noexcept;
void *calloc(__SIZE_TYPE__, __SIZE_TYPE__) noexcept;
void *realloc(void *, __SIZE_TYPE__) noexcept;
void free(void *) noexcept;
void abort() noexcept;
void *memcpy(void *, const void *, __SIZE_TYPE__) noexcept;
void *memmove(void *, const void *, __SIZE_TYPE__) noexcept;
void *memset(void *, int, __SIZE_TYPE__) noexcept;
}

#define NOINLINE __attribute__((noinline))

/// The length of every array: 8, but the optimiser does not know that.
extern const int size;

/// Output: the driver checks the number, order and arguments of these calls.
void record(unsigned long event) noexcept;

/// Input: the next of a fixed series of numbers in 0..7.
int draw() noexcept;

/// For a subject that runs a program several times in the place of one run.
void saveEvents(), restoreEvents();

/// The active arguments of a program, or their shadows.
template <class Real> struct Variables {
  Real *x, *y;
  Real *z;      ///< May overlap x or y.
  Real *scalar; ///< The argument `a` before the call and the result after it.
};

/// The arguments that are passed as `enzyme_const`.
template <class Real> struct Constants {
  const Real *c;
  Real *trace;       ///< Written and never read.
  int *k;            ///< Eight indices in 0..7, then a counter.
  const long *shape; ///< Five extents, of which the first may be long.
  Real b;
  int n, m; ///< In 0..8.
};

#define FUZZ_CONSTANT_PARAMETERS                                                                   \
  const real *c, real *trace, int *k, const long *shape, real b, int n, int m
#define FUZZ_PARAMETERS real *x, real *y, real *z, real a, FUZZ_CONSTANT_PARAMETERS
#define FUZZ_CONSTANTS(p) p.c, p.trace, p.k, p.shape, p.b, p.n, p.m

using Active = const Variables<double> &;
using Inactive = const Constants<double> &;
using PrimalEntry = void(Active value, Inactive);
using FirstOrderEntry = void(Active value, Active shadow, Inactive);
using SecondOrderEntry = void(Active value, Active tangent, Active adjoint, Active adjointTangent,
                              Inactive);

#define FUZZ_DEFINE_PRIMAL                                                                         \
  void primal(const Variables<real> &v, const Constants<real> &p) {                                \
    *v.scalar = f(v.x, v.y, v.z, *v.scalar, FUZZ_CONSTANTS(p));                                    \
  }
