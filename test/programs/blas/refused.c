// Routines without a rule, and wrong declarations.
// ERROR: active data passes through 'dsygv_'
// ERROR: 'dscal_' is declared with other parameters
// LEVELS: O2
#include "check.h"

void dsygv_(const int *kind, const char *job, const char *uplo, const int *n, double *a,
            const int *lda, double *b, const int *ldb, double *values, double *work,
            const int *room, int *info);
void dscal_(int n, double alpha, double *x, int inc);

static double eigenvalue(double *a) {
  const int kind = 1, n = 2, room = 16;
  double b[4] = {1, 0, 0, 1}, values[2], work[16];
  int info;
  dsygv_(&kind, "N", "L", &n, a, &n, b, &n, values, work, &room, &info); // HERE
  return values[0];
}

static void doubled(double *x) { dscal_(2, 2, x, 1); }

void requests(double *x, double *dx) {
  __enzyme_autodiff((void *)eigenvalue, x, dx);
  __enzyme_autodiff((void *)doubled, x, dx);
}
