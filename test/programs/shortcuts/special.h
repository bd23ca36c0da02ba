// Checks of a function of `COUNT` doubles at a point where it takes a shortcut.
#ifndef KINASE_TEST_SPECIAL_H
#define KINASE_TEST_SPECIAL_H

#include "check.h"

#include <string.h>

enum { COUNT = 6 };

#ifdef __cplusplus
#define TANGENT __enzyme_fwddiff<double>
#define GRADIENT __enzyme_autodiff<void>
#else
#define TANGENT __enzyme_fwddiff
#define GRADIENT __enzyme_autodiff
#endif

// Checks each partial, in both modes, against `reference`. That may use the index `at`, the point
// `x` and the partial `got`.
#define CHECK_PARTIALS(f, reference, ...)                                                          \
  do {                                                                                             \
    double x[COUNT] = {__VA_ARGS__}, gradient[COUNT] = {0};                                        \
    GRADIENT((void *)f, x, gradient);                                                              \
    for (int at = 0; at < COUNT; at++) {                                                           \
      double direction[COUNT] = {0};                                                               \
      direction[at] = 1;                                                                           \
      double both[] = {gradient[at], TANGENT((void *)f, x, direction)};                            \
      for (int mode = 0; mode < 2; mode++) {                                                       \
        double got = both[mode];                                                                   \
        reference;                                                                                 \
      }                                                                                            \
    }                                                                                              \
  } while (0)

// The function is smooth there.
#define CHECK_SMOOTH(f, ...) CHECK_PARTIALS(f, CHECK_FD(got, f(x), x[at]), __VA_ARGS__)

// It has the partials that the array `want` lists.
#define CHECK_GIVEN(f, want, ...) CHECK_PARTIALS(f, CHECK_EQ(got, (want)[at]), __VA_ARGS__)

#define CHECK_SAME_BITS(a, b) CHECK_EQ(memcmp(&(a), &(b), sizeof(a)) == 0, 1)

#endif
