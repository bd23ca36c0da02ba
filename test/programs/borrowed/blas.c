// BLAS and LAPACK read and write scratch that has no shadow.
// FLAGS: -lopenblas
#include "check.h"
#include <cblas.h>

enum { N = 3, LEAD = 4 };

void dgesv_(const int *n, const int *columns, double *a, const int *lda, int *pivots, double *b,
            const int *ldb, int *info);

static double only_blas(const double *x, const double *matrix, double *scratch) {
  cblas_dgemv(CblasRowMajor, CblasNoTrans, N, N, 1, matrix, LEAD, x, 1, 0, scratch, 2);
  cblas_daxpy(N, 2, x, 1, scratch, -2);
  return cblas_dnrm2(N, scratch, 2);
}

static double solved(const double *x, const double *matrix, double *scratch) {
  double *a = scratch, *b = scratch + N * LEAD;
  for (int i = 0; i < N * LEAD; i++)
    a[i] = matrix[i] + x[i % N] * (i % 5);
  cblas_dcopy(N, x, 1, b, 1);
  int n = N, one = 1, lead = LEAD, pivots[N], info;
  dgesv_(&n, &one, a, &lead, pivots, b, &n, &info);
  return b[0] * b[2] + a[N];
}

#define CHECK_BOTH(f)                                                                              \
  do {                                                                                             \
    double dx[N] = {0}, direction[N] = {0, 1, 0};                                                  \
    __enzyme_autodiff((void *)f, x, dx, enzyme_const, matrix, enzyme_const, scratch);              \
    for (int i = 0; i < N; i++)                                                                    \
      CHECK_FD(dx[i], f(x, matrix, scratch), x[i]);                                                \
    CHECK_EQ(                                                                                      \
        __enzyme_fwddiff((void *)f, x, direction, enzyme_const, matrix, enzyme_const, scratch),    \
        dx[1]);                                                                                    \
  } while (0)

static double slope(const double *x, const double *matrix, double *scratch) {
  double dx[N] = {0};
  __enzyme_autodiff((void *)only_blas, x, dx, enzyme_const, matrix, enzyme_const, scratch);
  return dx[1];
}

int main(void) {
  double x[N] = {0.3, -0.8, 0.5}, scratch[(N + 1) * LEAD] = {0};
  double matrix[N * LEAD] = {4, 1, 0, 9, -1, 5, 2, 9, 1, 0.5, 6, 9};
  CHECK_BOTH(only_blas);
  CHECK_BOTH(solved);
  CHECK_BOTH(slope);
  return check_done();
}
