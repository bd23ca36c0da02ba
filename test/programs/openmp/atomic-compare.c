// An atomic compare for equality replaces a float and its derivative, or leaves both.
// FLAGS: -fopenmp
#include "check.h"

static double f(const double *x) {
  double cleared = x[0] * x[1], replaced = x[1], kept = x[2] * x[2], seen = 0;
  const double old = cleared, new = x[0] * x[0], unequal = -1;
#pragma omp parallel num_threads(2)
  {
#pragma omp atomic compare
    if (cleared == old) {
      cleared = 2.0;
    }
#pragma omp atomic compare
    if (replaced == x[1]) {
      replaced = new;
    }
#pragma omp master
#pragma omp atomic compare capture
    {
      seen = kept;
      if (kept == unequal) {
        kept = new;
      }
    }
  }
  return cleared * x[2] + replaced * kept + sin(seen);
}

int main(void) {
  double x[] = {1.5, 0.7, 1.2}, gradient[3] = {0};
  __enzyme_autodiff((void *)f, x, gradient);
  for (int i = 0; i < 3; ++i) {
    double direction[3] = {0};
    direction[i] = 1;
    CHECK_FD(gradient[i], f(x), x[i]);
    CHECK_FD(__enzyme_fwddiff((void *)f, x, direction), f(x), x[i]);
  }
  return check_done();
}
