// Checks a function of one double in both modes, and in all four pairings of them.
#ifndef PROGRAMS_SECOND_ORDER_H
#define PROGRAMS_SECOND_ORDER_H

#include "check.h"

#ifdef __cplusplus
#define FORWARD_SLOPE(f, x) __enzyme_fwddiff<double>((void *)f, x, 1.0)
#define REVERSE_SLOPE(f, x) __enzyme_autodiff<double>((void *)f, x)
#else
#define FORWARD_SLOPE(f, x) __enzyme_fwddiff((void *)f, x, 1.0)
#define REVERSE_SLOPE(f, x) __enzyme_autodiff((void *)f, x)
#endif

#define DEFINE_SLOPES(f)                                                                           \
  static double f##_forward(double x) { return FORWARD_SLOPE(f, x); }                              \
  static double f##_reverse(double x) { return REVERSE_SLOPE(f, x); }

#define CHECK_BOTH_MODES(f, x)                                                                     \
  CHECK_FD(FORWARD_SLOPE(f, x), f(x), x);                                                          \
  CHECK_FD(REVERSE_SLOPE(f, x), f(x), x)

#define CHECK_TWO_ORDERS(f, x)                                                                     \
  CHECK_BOTH_MODES(f, x);                                                                          \
  CHECK_BOTH_MODES(f##_forward, x);                                                                \
  CHECK_BOTH_MODES(f##_reverse, x)

#endif
