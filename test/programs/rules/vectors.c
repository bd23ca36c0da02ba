// Math intrinsics and reductions on vectors, in both modes and in second order.
#include "orders.h"

typedef double Doubles __attribute__((ext_vector_type(4)));
typedef float Floats __attribute__((ext_vector_type(4)));

#define E(name) __builtin_elementwise_##name

// Clang 19 lacks these, or can't generate code for them.
#if __has_builtin(__builtin_elementwise_maximumnum)
#define NEWER_ROWS(ROW)                                                                            \
  ROW(extremes, E(maxnum)(x, y) * E(minnum)(x, y) + E(maximum)(x, y) * E(minimum)(x, -y) +         \
                    E(maximumnum)(x, -y) * E(minimumnum)(x, y))                                    \
  ROW(newer, E(fmod)(y, x) + E(canonicalize)(x) * E(exp10)(x) + E(atan2)(x, y))
#else
#define NEWER_ROWS(ROW)
#endif

// A name, and an expression in vectors x, with lanes in (0, 1), and y, with lanes of both signs.
#define ROWS(ROW)                                                                                  \
  NEWER_ROWS(ROW)                                                                                  \
  ROW(arithmetic, -x *y + y / x - E(fma)(x, y, x))                                                 \
  ROW(choices, E(abs)(y) * E(copysign)(x, y) + E(max)(x, y) * E(min)(x, y))                        \
  ROW(powers, E(sqrt)(x) + E(pow)(x, y) + E(exp)(y) + E(exp2)(y))                                  \
  ROW(logarithms, E(log)(x) + E(log2)(x) * E(log10)(x))                                            \
  ROW(circular, E(sin)(y) + E(cos)(y) + E(tan)(x) + E(asin)(x) * E(acos)(x) + E(atan)(y))          \
  ROW(hyperbolic, E(sinh)(x) + E(cosh)(y) + E(tanh)(y))                                            \
  ROW(steps, x *(E(floor)(y) + E(ceil)(y) + E(trunc)(y) + E(rint)(y)))

#define DEFINE(Vector, name, expression)                                                           \
  static double name(const double *p) {                                                            \
    Vector x = {p[0], p[1], p[2], p[0] * p[1]}, y = {p[1] + 1, -p[2], p[0] - 2, p[2]};             \
    Vector r = expression;                                                                         \
    return r[0] + 2 * r[1] - r[2] + 0.5 * r[3] + __builtin_reduce_max(r * x);                      \
  }                                                                                                \
  DIFFERENTIATE(name)
#define DEFINE_BOTH(name, expression)                                                              \
  DEFINE(Doubles, name, expression) DEFINE(Floats, name##_float, expression)
ROWS(DEFINE_BOTH)

int main(void) {
#define CHECK_BOTH(name, expression)                                                               \
  check_orders(&name##_derivatives, name, 0.41, 0.67, 0.79, 1e-9);                                 \
  check_orders(&name##_float_derivatives, name, 0.41, 0.67, 0.79, 1e-4);
  ROWS(CHECK_BOTH)
  return check_done();
}
