// The cost of a linear feedback controller through the Fortran BLAS symbols, with transposes and strides.
// FLAGS: -lopenblas
#include "check.h"
#include <string.h>

double ddot_(const int *n, const double *x, const int *incx, const double *y, const int *incy);
void daxpy_(const int *n, const double *alpha, const double *x, const int *incx, double *y,
            const int *incy);
void dgemv_(const char *trans, const int *m, const int *n, const double *alpha, const double *a,
            const int *lda, const double *x, const int *incx, const double *beta, double *y,
            const int *incy);
void dgemm_(const char *transa, const char *transb, const int *m, const int *n, const int *k,
            const double *alpha, const double *a, const int *lda, const double *b, const int *ldb,
            const double *beta, double *c, const int *ldc);

enum { STATES = 3, INPUTS = 2 };

double control_cost(const double *gain, const double *plant, const double *actuators) {
  const int n = STATES, m = INPUTS, unit = 1, every_other = 2;
  const double one = 1, minus_one = -1, zero = 0, dt = 0.1;
  double closed[STATES * STATES], x[STATES] = {1, -0.5, 0.3}, rate[STATES], u[2 * INPUTS] = {0},
                                  cost = 0;
  memcpy(closed, plant, sizeof closed);
  dgemm_("N", "T", &n, &n, &m, &minus_one, actuators, &n, gain, &n, &one, closed, &n);
  for (int step = 0; step < 10; ++step) {
    dgemv_("T", &n, &m, &minus_one, gain, &n, x, &unit, &zero, u, &every_other);
    cost += ddot_(&n, x, &unit, x, &unit) + 0.1 * ddot_(&m, u, &every_other, u, &every_other);
    dgemv_("N", &n, &n, &one, closed, &n, x, &unit, &zero, rate, &unit);
    daxpy_(&n, &dt, rate, &unit, x, &unit);
  }
  return cost;
}

int main(void) {
  double plant[] = {0, -1, 0.2, 1, -0.1, 0, 0, 0.5, -0.3}, actuators[] = {0, 1, 0, 0.2, 0, 1};
  double gain[] = {0.5, 0.8, 0.1, -0.2, 0.3, 0.9}, d_gain[6] = {0}, direction[6] = {0, 1};
  __enzyme_autodiff((void *)control_cost, enzyme_dup, gain, d_gain, enzyme_const, plant,
                    enzyme_const, actuators);
  for (int i = 0; i < 6; ++i)
    CHECK_FD(d_gain[i], control_cost(gain, plant, actuators), gain[i]);

  double slope = __enzyme_fwddiff((void *)control_cost, enzyme_dup, gain, direction, enzyme_const,
                                  plant, enzyme_const, actuators);
  CHECK_FD(slope, control_cost(gain, plant, actuators), gain[1]);
  return check_done();
}
