// Repeats code, and checks a function `double f(double *x, int n)` of nine inputs in each mode.
#include "check.h"

#define TEN(M, p) M(p##0) M(p##1) M(p##2) M(p##3) M(p##4) M(p##5) M(p##6) M(p##7) M(p##8) M(p##9)
// From 100 to 229.
#define MANY(M)                                                                                    \
  TEN(M, 10)                                                                                       \
  TEN(M, 11)                                                                                       \
  TEN(M, 12)                                                                                       \
  TEN(M, 13)                                                                                       \
  TEN(M, 14) TEN(M, 15) TEN(M, 16) TEN(M, 17) TEN(M, 18) TEN(M, 19) TEN(M, 20) TEN(M, 21) TEN(M, 22)

#define CHECK_BOTH_MODES(f, n)                                                                     \
  do {                                                                                             \
    double x[9] = {0.31, 0.72, -0.43, 0.94, 0.55, -0.86, 0.67, 0.28, 0.79}, gradient[9] = {0};     \
    __enzyme_autodiff((void *)f, enzyme_dup, x, gradient, enzyme_const, n);                        \
    for (int input = 0; input < 9; input++) {                                                      \
      double direction[9] = {0};                                                                   \
      direction[input] = 1;                                                                        \
      CHECK_FD(gradient[input], f(x, n), x[input]);                                                \
      CHECK_EQ(__enzyme_fwddiff((void *)f, enzyme_dup, x, direction, enzyme_const, n),             \
               gradient[input]);                                                                   \
    }                                                                                              \
  } while (0)
