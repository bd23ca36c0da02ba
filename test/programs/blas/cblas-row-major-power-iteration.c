// Power iteration on a Gram matrix with row-major CBLAS gemm, gemv, axpy, nrm2, scal and dot.
// FLAGS: -lopenblas
#include "check.h"
#include <cblas.h>

enum { ROWS = 4, COLS = 3, LDA = 5 };

// The data occupies the first COLS columns of a wider array.
double leading_variance(const double *a) {
  double gram[COLS * COLS], v[COLS] = {1, 0.5, -0.5}, w[COLS];
  cblas_dgemm(CblasRowMajor, CblasTrans, CblasNoTrans, COLS, COLS, ROWS, 1.0 / ROWS, a, LDA, a, LDA,
              0, gram, COLS);
  for (int sweep = 0; sweep < 3; ++sweep) {
    cblas_dgemv(CblasRowMajor, CblasNoTrans, COLS, COLS, 1, gram, COLS, v, 1, 0, w, 1);
    cblas_daxpy(COLS, 2, w, 1, v, 1);
    cblas_dscal(COLS, 1 / cblas_dnrm2(COLS, v, 1), v, 1);
  }
  double scores[ROWS];
  cblas_dgemv(CblasRowMajor, CblasNoTrans, ROWS, COLS, 1, a, LDA, v, 1, 0, scores, 1);
  return cblas_ddot(ROWS, scores, 1, scores, 1) + cblas_ddot(ROWS, scores, 1, a + 1, LDA);
}

int main(void) {
  double a[ROWS * LDA], da[ROWS * LDA] = {0}, direction[ROWS * LDA] = {0};
  for (int i = 0; i < ROWS * LDA; ++i)
    a[i] = sin(0.7 * i * i + 0.4);
  __enzyme_autodiff((void *)leading_variance, enzyme_dup, a, da);
  for (int i = 0; i < ROWS * LDA; ++i)
    CHECK_FD(da[i], leading_variance(a), a[i]);

  direction[6] = 1;
  CHECK_FD(__enzyme_fwddiff((void *)leading_variance, enzyme_dup, a, direction),
           leading_variance(a), a[6]);
  return check_done();
}
