// An operand whose alpha or beta is zero need not be set, whether that factor is active or not.
// FLAGS: -lopenblas
#include "check.h"
#include <cblas.h>

enum { AXPY, GEMV, GER, SYMV, SYR2, SYMM, SYRK, SYR2K, TRMM, TRSM, GEMM };
static const double set[] = {2, 0.5, -0.25, 3}, zeros[4], unset[] = {NAN, INFINITY, NAN, NAN};

static void apply(int routine, double alpha, const double *a, double beta, double *c) {
  const int order = CblasColMajor, no = CblasNoTrans, low = CblasLower, left = CblasLeft;
  // clang-format off
  switch (routine) {
  case AXPY: return cblas_daxpy(2, alpha, a, 1, c, 1);
  case GEMV: return cblas_dgemv(order, no, 2, 2, alpha, a, 2, a, 1, beta, c, 1);
  case GER: return cblas_dger(order, 2, 2, alpha, a, 1, a, 1, c, 2);
  case SYMV: return cblas_dsymv(order, low, 2, alpha, a, 2, a, 1, beta, c, 1);
  case SYR2: return cblas_dsyr2(order, low, 2, alpha, a, 1, a, 1, c, 2);
  case SYMM: return cblas_dsymm(order, left, low, 2, 2, alpha, a, 2, a, 2, beta, c, 2);
  case SYRK: return cblas_dsyrk(order, low, no, 2, 2, alpha, a, 2, beta, c, 2);
  case SYR2K: return cblas_dsyr2k(order, low, no, 2, 2, alpha, a, 2, a, 2, beta, c, 2);
  case TRMM: return cblas_dtrmm(order, left, low, no, CblasNonUnit, 2, 2, alpha, a, 2, c, 2);
  case TRSM: return cblas_dtrsm(order, left, low, no, CblasNonUnit, 2, 2, alpha, a, 2, c, 2);
  case GEMM: return cblas_dgemm(order, no, no, 2, 2, 2, alpha, a, 2, a, 2, beta, c, 2);
  }
  // clang-format on
}

// The first step has a beta of zero, which depends on the rate all the same.
static double with_momentum(double rate, int routine) {
  double c[4] = {NAN, NAN, NAN, NAN};
  for (int step = 0; step < 2; ++step)
    apply(routine, rate, set, step * rate, c);
  return c[0] * c[1];
}

static double switched(double x, double alpha, int routine, const double *a) {
  double c[4] = {x, x * x, x, 1};
  apply(routine, alpha, a, x, c);
  return (1 + c[0] + c[1]) * x;
}

static double weighted(double x, double weight, int routine, const double *a) {
  return switched(x, weight * x, routine, a);
}

static double slope(double x, double weight, int routine, const double *a) {
  return __enzyme_autodiff((void *)weighted, x, enzyme_const, weight, routine, enzyme_const, a);
}

static void check_switched_off(int routine, const double *a) {
  double x = 1.5;
  CHECK_FD(__enzyme_fwddiff((void *)switched, x, 1.0, enzyme_const, 0.0, routine, enzyme_const, a),
           switched(x, 0, routine, set), x);
  CHECK_FD(__enzyme_autodiff((void *)switched, x, enzyme_const, 0.0, routine, enzyme_const, a),
           switched(x, 0, routine, set), x);
  CHECK_FD(__enzyme_fwddiff((void *)weighted, x, 1.0, enzyme_const, 0.0, routine, enzyme_const, a),
           switched(x, 0, routine, set), x);
  CHECK_FD(slope(x, 0, routine, a), switched(x, 0, routine, set), x);
  CHECK_FD(__enzyme_fwddiff((void *)slope, x, 1.0, enzyme_const, 0.0, routine, enzyme_const, a),
           slope(x, 0, routine, set), x);
}

int main(void) {
  double rate = 1.5;
  for (int routine = AXPY; routine <= GEMM; ++routine) {
    if (routine == GEMV || routine == SYMV || (routine >= SYMM && routine <= SYR2K) ||
        routine == GEMM) {
      CHECK_FD(__enzyme_fwddiff((void *)with_momentum, rate, 1.0, routine),
               with_momentum(rate, routine), rate);
      CHECK_FD(__enzyme_autodiff((void *)with_momentum, rate, routine),
               with_momentum(rate, routine), rate);
    }
    check_switched_off(routine, zeros);
    // On some CPUs OpenBLAS's own kernels for small products read what they should not.
    if (routine != GEMM) {
      check_switched_off(routine, unset);
      check_switched_off(routine, NULL);
    }
  }
  return check_done();
}
