// The side of a program that is under test: real numbers, and requests for its derivatives.
#pragma once
#include "interface.h"
#include "raw.h"

#define FUZZ_SIDE subject

using real = double;
using word = unsigned long; ///< Carries the bits of a `real`.
using elsewhere = Elsewhere<real>;

#ifdef FUZZ_WITHOUT_FLOAT // Finite differences would drown in its rounding errors.
using single = double;
#define sinf sin
#define cosf cos
#define tanhf tanh
#define expf exp
#define sqrtf sqrt
#else
using single = float;
#endif

#define IS(x, y) ((x) == (y))
#define VALUE(x) (x)

static inline real square(real x) { return x * x; }

#ifdef FUZZ_PRIMAL_ONLY
#define FUZZ_ENTRY_POINTS(seed, usesFloat) FUZZ_DEFINE_PRIMAL
#else

struct ValueAndDerivative {
  double value, derivative;
};

extern "C" {
extern int enzyme_const, enzyme_dup, enzyme_out, enzyme_primal_return;
ValueAndDerivative __enzyme_autodiff(void *, ...);
ValueAndDerivative __enzyme_fwddiff(void *, ...);
void __enzyme_fwddiff_void(void *, ...);
}

// The argument is a prefix for each name: `p.`, or nothing.
#define FUZZ_MARKED_CONSTANTS(p)                                                                   \
  enzyme_const, p c, enzyme_const, p trace, enzyme_const, p k, enzyme_const, p shape,              \
      enzyme_const, p b, enzyme_const, p n, enzyme_const, p m
#define FUZZ_PAIRS(v, d) enzyme_dup, v.x, d.x, enzyme_dup, v.y, d.y, enzyme_dup, v.z, d.z

#ifdef FUZZ_EXACT // The driver then holds the values of each request to those of a plain call.
#define FUZZ_PLAIN_CALL FUZZ_DEFINE_PRIMAL
#else
#define FUZZ_PLAIN_CALL
#endif

#ifdef FUZZ_CHECKPOINTS // A gradient that is differentiated again has none.
#define FUZZ_REVERSE firstOrder
#define FUZZ_DEFINE_REVERSE FUZZ_GRADIENT(firstOrder)
#else
#define FUZZ_REVERSE gradient
#define FUZZ_DEFINE_REVERSE
#endif

#define FUZZ_GRADIENT(name)                                                                        \
  NOINLINE static void name(real *x, real *y, real *z, real *a, real *dx, real *dy, real *dz,      \
                            real *da, FUZZ_CONSTANT_PARAMETERS) {                                  \
    ValueAndDerivative r =                                                                         \
        __enzyme_autodiff((void *)f, enzyme_primal_return, enzyme_dup, x, dx, enzyme_dup, y, dy,   \
                          enzyme_dup, z, dz, enzyme_out, *a, FUZZ_MARKED_CONSTANTS());             \
    *a = r.value;                                                                                  \
    *da = r.derivative;                                                                            \
  }

#define FUZZ_ENTRY_POINTS(seed, usesFloat)                                                         \
  FUZZ_PLAIN_CALL                                                                                  \
  void forward(Active v, Active d, Inactive p) {                                                   \
    ValueAndDerivative r =                                                                         \
        __enzyme_fwddiff((void *)f, enzyme_primal_return, FUZZ_PAIRS(v, d), enzyme_dup, *v.scalar, \
                         *d.scalar, FUZZ_MARKED_CONSTANTS(p.));                                    \
    *v.scalar = r.value;                                                                           \
    *d.scalar = r.derivative;                                                                      \
  }                                                                                                \
  FUZZ_GRADIENT(gradient)                                                                          \
  FUZZ_DEFINE_REVERSE                                                                              \
  void reverse(Active v, Active d, Inactive p) {                                                   \
    FUZZ_REVERSE(v.x, v.y, v.z, v.scalar, d.x, d.y, d.z, d.scalar, FUZZ_CONSTANTS(p));             \
  }                                                                                                \
  void forwardOverReverse(Active v, Active tv, Active d, Active td, Inactive p) {                  \
    __enzyme_fwddiff_void((void *)gradient, FUZZ_PAIRS(v, tv), enzyme_dup, v.scalar, tv.scalar,    \
                          FUZZ_PAIRS(d, td), enzyme_dup, d.scalar, td.scalar,                      \
                          FUZZ_MARKED_CONSTANTS(p.));                                              \
  }

#endif
