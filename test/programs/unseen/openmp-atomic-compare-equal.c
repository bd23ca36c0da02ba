// An atomic compare that replaces a value with a constant if it is unchanged.
// FLAGS: -fopenmp
#include "check.h"
#include <omp.h>

enum { N = 12 };

double f(const double *x) {
  double slot = x[0] * x[1], old = slot;
#pragma omp parallel num_threads(2)
  {
#pragma omp atomic compare
    if (slot == old) {
      slot = 2.0;
    }
  }
  return slot * x[2];
}

int main(void) {
  double x[N], dx[N] = {0}, direction[N] = {0};
  for (int i = 0; i < N; ++i)
    x[i] = 1 + 0.1 * ((7 * i) % N);
  __enzyme_autodiff((void *)f, enzyme_dup, x, dx);
  for (int i = 0; i < N; ++i)
    CHECK_FD(dx[i], f(x), x[i]);
  direction[0] = 1;
  CHECK_FD(__enzyme_fwddiff((void *)f, enzyme_dup, x, direction), f(x), x[0]);
  return check_done();
}
