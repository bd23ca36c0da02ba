// Every complex function keeps the relative accuracy of its derivative over the whole range of its
// type, wherever the value and the derivative are normal numbers. References are in quadruple
// precision, and errors are relative to the modulus.
#include "check.h"

#include <complex.h>
#include <float.h>
#include <string.h>

#ifdef __x86_64__
typedef __float128 Real;
typedef _Complex __float128 Quad;
#else
typedef long double Real;
typedef _Complex long double Quad;
#endif
Quad csqrtf128(Quad), cexpf128(Quad), csinf128(Quad), ccosf128(Quad), csinhf128(Quad),
    ccoshf128(Quad), cpowf128(Quad, Quad);
Real cabsf128(Quad);

// An expression in z, and its derivative. The factors of a root put its cuts in the right places.
#define ROWS(ROW)                                                                                  \
  ROW(F(cproj)(z), 1)                                                                              \
  ROW(z *z, 2 * z)                                                                                 \
  ROW(3 / z, -3 / (z * z))                                                                         \
  ROW(F(log)(F(cabs)(z)) + F(carg)(z) * I, 1 / z)                                                  \
  ROW(F(csqrt)(z), 0.5 / csqrtf128(z))                                                             \
  ROW(F(cexp)(z), cexpf128(z))                                                                     \
  ROW(F(clog)(z), 1 / z)                                                                           \
  ROW(F(cpow)(z, 0.75), 0.75 * cpowf128(z, -0.25))                                                 \
  ROW(F(cpow)(z, -2), -2 / (z * z * z))                                                            \
  ROW(F(csin)(z), ccosf128(z))                                                                     \
  ROW(F(ccos)(z), -csinf128(z))                                                                    \
  ROW(F(ctan)(z), 1 / (ccosf128(z) * ccosf128(z)))                                                 \
  ROW(F(csinh)(z), ccoshf128(z))                                                                   \
  ROW(F(ccosh)(z), csinhf128(z))                                                                   \
  ROW(F(ctanh)(z), 1 / (ccoshf128(z) * ccoshf128(z)))                                              \
  ROW(F(casin)(z), 1 / (csqrtf128(1 - z) * csqrtf128(1 + z)))                                      \
  ROW(F(cacos)(z), -1 / (csqrtf128(1 - z) * csqrtf128(1 + z)))                                     \
  ROW(F(catan)(z), 1 / (1 + z * z))                                                                \
  ROW(F(casinh)(z), 1 / csqrtf128(1 + z * z))                                                      \
  ROW(F(cacosh)(z), 1 / (csqrtf128(z - 1) * csqrtf128(z + 1)))                                     \
  ROW(F(catanh)(z), 1 / (1 - z * z))

#define EVALUATE(expression, slope)                                                                \
  if (row-- == 0)                                                                                  \
    *value = expression;
#define DEFINE(T, name)                                                                            \
  static void name(int row, const T complex *at, T complex *value) {                               \
    T complex z = *at;                                                                             \
    ROWS(EVALUATE)                                                                                 \
  }                                                                                                \
  /* Gives the value, the tangent along the imaginary axis, and the gradient of the real part. */  \
  static void differentiate_##name(int row, Quad at, Quad *found) {                                \
    T complex z = at, dz = I, value, tangent, seed = 1, gradient = 0;                              \
    __enzyme_fwddiff((void *)name, enzyme_const, row, &z, &dz, &value, &tangent);                  \
    __enzyme_autodiff((void *)name, enzyme_const, row, &z, &gradient, &value, &seed);              \
    found[0] = value, found[1] = tangent * -I, found[2] = conj(gradient);                          \
  }

#define F(stem) stem
DEFINE(double, in_double)
#undef F
#define F(stem) stem##f
DEFINE(float, in_float)

static const struct Format {
  void (*differentiate)(int, Quad, Quad *);
  int range;
  double epsilon;
} formats[] = {{differentiate_in_double, DBL_MAX_EXP - 4, DBL_EPSILON},
               {differentiate_in_float, FLT_MAX_EXP - 4, FLT_EPSILON}};

static void check_point(const struct Format *format, const char *name, int row, Quad z, Quad want) {
  Quad found[3];
  format->differentiate(row, z, found);
  Real largest = ldexp(1, format->range), value = cabsf128(found[0]), slope = cabsf128(want);
  if (!(value > 1 / largest && value < largest && slope > 1 / largest && slope < largest))
    return;
  // A power goes through a logarithm, whose rounding it magnifies.
  double tolerance = format->epsilon * (strstr(name, "cpow") ? format->range : 16);
  for (int mode = 1; mode <= 2; mode++) {
    int wrong_before = check_wrong;
    check_near(1 + cabsf128(found[mode] - want) / slope, 1, tolerance / 2, name, __LINE__);
    if (check_wrong > wrong_before && check_wrong < 10)
      fprintf(stderr, "  at %g%+gi in mode %d\n", (double)__real__ z, (double)__imag__ z, mode);
  }
}

static void check_format(const struct Format *format) {
  int r = format->range,
      exponents[] = {-r, -r * 3 / 4, -r / 2, -r / 4, -20,   -3,    -1,        0, 1,
                     3,  5,          8,      20,     r / 4, r / 2, r * 3 / 4, r};
  enum { Count = sizeof exponents / sizeof *exponents };
  for (int i = 0; i < 2 * Count; i++)
    for (int j = 0; j < 2 * Count; j++) {
      Quad z = __builtin_complex(ldexp(i % 2 ? 1.125 : -1.25, exponents[i / 2]),
                                 ldexp(j % 2 ? 1.4375 : -1.0625, exponents[j / 2]));
      int row = 0;
#define CHECK_ROW(expression, slope) check_point(format, #expression, row++, z, slope);
      ROWS(CHECK_ROW)
    }
}

int main(void) {
  check_format(&formats[0]);
  check_format(&formats[1]);
  return check_done();
}
