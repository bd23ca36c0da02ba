// Routines without a rule, and wrong declarations.
// ERROR: active data passes through 'dsyev_'
// ERROR: 'dscal_' is declared with other parameters
// LEVELS: O2
#include "check.h"

void dsyev_(const char *job, const char *uplo, const int *n, double *a, const int *lda,
            double *values, double *work, const int *room, int *info);
void dscal_(int n, double alpha, double *x, int inc);

static double eigenvalue(double *a) {
  const int n = 2, room = 16;
  double values[2], work[16];
  int info;
  dsyev_("N", "L", &n, a, &n, values, work, &room, &info); // HERE
  return values[0];
}

static void doubled(double *x) { dscal_(2, 2, x, 1); }

void requests(double *x, double *dx) {
  __enzyme_autodiff((void *)eigenvalue, x, dx);
  __enzyme_autodiff((void *)doubled, x, dx);
}
