// Routines without a rule, wrong declarations, and results that constant memory would swallow.
// ERROR: active data passes through 'dsyev_'
// ERROR: 'dscal_' is declared with other parameters
// ERROR: active data is stored in constant memory and read back
// LEVELS: O2
#include "check.h"
#include <cblas.h>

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

static double through_scratch(const double *x, double *scratch) {
  cblas_dcopy(2, x, 1, scratch, 1);
  return cblas_dnrm2(2, scratch, 1);
}

void requests(double *x, double *dx, double *scratch) {
  __enzyme_autodiff((void *)eigenvalue, x, dx);
  __enzyme_autodiff((void *)doubled, x, dx);
  __enzyme_fwddiff((void *)through_scratch, x, dx, enzyme_const, scratch);
}
