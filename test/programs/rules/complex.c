// The functions of <complex.h> in each precision, off the axes and on them.
// SLOW: its derivatives take long to optimise
#include "orders.h"

#include <complex.h>

// A name, and an expression in the complex numbers z and w.
#define ROWS(ROW)                                                                                  \
  ROW(arithmetic, z *w + w / z + F(conj)(z) * F(cproj)(w))                                         \
  ROW(polar, F(cabs)(z) * w + F(carg)(z))                                                          \
  ROW(powers, F(cexp)(z) + F(clog)(z) + F(csqrt)(z) + F(cpow)(z, w))                               \
  ROW(circular, F(csin)(z) + F(ccos)(z) * F(ctan)(z))                                              \
  ROW(hyperbolic, F(csinh)(z) + F(ccosh)(z) * F(ctanh)(z))                                         \
  ROW(inverses,                                                                                    \
      F(casin)(z) * F(cacos)(z) + F(catan)(z) + F(casinh)(z) * F(catanh)(z) + F(cacosh)(z + 2))

#define DEFINE(Real, name, expression)                                                             \
  static double name(const double *p) {                                                            \
    __attribute__((unused)) Real complex z = p[0] + p[1] * I, w = p[2] - 0.5 * I;                  \
    Real complex r = expression;                                                                   \
    return creal(r) + 0.75 * cimag(r);                                                             \
  }                                                                                                \
  DIFFERENTIATE(name)

#define F(stem) stem
#define DEFINE_DOUBLE(name, expression) DEFINE(double, name, expression)
ROWS(DEFINE_DOUBLE)
#undef F
#define F(stem) stem##f
#define DEFINE_FLOAT(name, expression) DEFINE(float, name##_float, expression)
ROWS(DEFINE_FLOAT)
#undef F
#define F(stem) stem##l
#define DEFINE_LONG(name, expression) DEFINE(long double, name##_long, expression)
ROWS(DEFINE_LONG)

static void check_at(double x, double y) {
#define CHECK_ROW(name, expression)                                                                \
  check_orders(&name##_derivatives, name, x, y, 1.25, 1e-9);                                       \
  check_orders(&name##_float_derivatives, name, x, y, 1.25, 1e-4);                                 \
  check_orders(&name##_long_derivatives, name, x, y, 1.25, 1e-9);
  ROWS(CHECK_ROW)
}

int main(void) {
  check_at(0.5, 0.75);
  check_at(-1.25, -0.5);
  check_at(0.625, 0);
  check_at(0, 0.5);
  return check_done();
}
