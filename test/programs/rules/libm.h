// Checks libm's functions for the type REAL, whose names end in SUFFIX.
#define _GNU_SOURCE
#include "orders.h"

#define PASTE(a, b, c) a##b##c
#define NAME(stem, suffix, tail) PASTE(stem, suffix, tail)

// A name, and an expression in x = 0.375, y = 1.625 and z = -2.25. `whole` and `n` take outputs.
#define ROWS(ROW)                                                                                  \
  ROW(arithmetic, -x *y + z / y - x)                                                               \
  ROW(fused, F(fma)(x, y, z) * z)                                                                  \
  ROW(remainders, F(fmod)(y, x) * F(remainder)(z, y) + F(remquo)(y, z, &n) * x)                    \
  ROW(signs, F(fabs)(z) * F(copysign)(x, z) + F(fdim)(y, x) * F(nextafter)(z, 0))                  \
  ROW(choices, F(fmax)(x, y) * F(fmin)(x, z) + F(fmaxmag)(y, z) * F(fminmag)(x, z))                \
  ROW(roots, F(sqrt)(y) * F(cbrt)(z) + F(hypot)(x, z))                                             \
  ROW(powers, F(pow)(y, z) + F(pow)(3, x) + F(__builtin_powi)(z, 3) + F(__builtin_powi)(y, n))     \
  ROW(constant_powers, F(pow)(z, 2) + F(pow)(z, 3) + F(pow)(y, -2) + F(pow)(x, 0.5) +              \
                           F(pow)(x, 0.25) + F(pow)(y, 2.5) + F(pow)(y, 1.75))                     \
  ROW(exponentials, F(exp)(x) + F(exp2)(y) + F(exp10)(x) + F(expm1)(z))                            \
  ROW(logarithms, F(log)(x) + F(log2)(y) + F(log10)(-z) + F(log1p)(x))                             \
  ROW(circular, F(sin)(y) + F(cos)(z) + F(tan)(x))                                                 \
  ROW(sine_and_cosine, (F(sincos)(z, &x, &y), x + 3 * y))                                          \
  ROW(inverse_circular, F(asin)(x) + F(acos)(y / 4) + F(atan)(z) + F(atan2)(y, z))                 \
  ROW(hyperbolic, F(sinh)(y) + F(cosh)(z) + F(tanh)(x))                                            \
  ROW(inverse_hyperbolic, F(asinh)(z) + F(acosh)(y) + F(atanh)(x))                                 \
  ROW(errors, F(erf)(x) + F(erfc)(y))                                                              \
  ROW(gammas, F(tgamma)(y) + F(lgamma)(x) + F_R(lgamma)(z, &n))                                    \
  ROW(first_bessel, F(j0)(x) + F(j1)(y) + F(jn)(n, z))                                             \
  ROW(second_bessel, F(y0)(x) + F(y1)(y) + F(yn)(n, -z))                                           \
  ROW(scalings, F(ldexp)(x, n) * F(scalbn)(y, -2) + F(scalbln)(z, 2))                              \
  ROW(parts, (x = F(modf)(z, &whole), y = F(frexp)(y, &n), x * y * whole * n))                     \
  ROW(steps, x *(F(floor)(y) + F(ceil)(z) + F(trunc)(y) + F(round)(z) + F(roundeven)(y) +          \
                 F(rint)(z) + F(nearbyint)(y) + F(logb)(z)))                                       \
  ROW(integer_steps, x *(F(ilogb)(z) + F(lround)(y) + F(llround)(y) + F(lrint)(y) + F(llrint)(z)))

static volatile int order = 3;

#define DEFINE(Type, name, expression)                                                             \
  static double name(const double *p) {                                                            \
    __attribute__((unused)) Type x = p[0], y = p[1], z = p[2], whole;                              \
    __attribute__((unused)) int n = order;                                                         \
    return expression;                                                                             \
  }

#define F(stem) stem
#define F_R(stem) stem##_r
#define DEFINE_REFERENCE(name, expression) DEFINE(double, name##_reference, expression)
ROWS(DEFINE_REFERENCE)
#undef F
#undef F_R

#define F(stem) NAME(stem, SUFFIX, )
#define F_R(stem) NAME(stem, SUFFIX, _r)
#define DEFINE_SUBJECT(name, expression) DEFINE(REAL, name, expression) DIFFERENTIATE(name)
ROWS(DEFINE_SUBJECT)

int main(void) {
  double tolerance = sizeof(REAL) < sizeof(double) ? 1e-4 : 1e-9;
#define CHECK_ROW(name, expression)                                                                \
  check_orders(&name##_derivatives, name##_reference, 0.375, 1.625, -2.25, tolerance);
  ROWS(CHECK_ROW)
  return check_done();
}
