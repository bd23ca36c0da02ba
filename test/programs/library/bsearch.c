// bsearch over active data returns a pointer that carries derivatives.
#include "check.h"
#include <stdlib.h>

static int cmp(const void *a, const void *b) {
  double x = *(double *)a, y = *(double *)b;
  return (x > y) - (x < y);
}

static double searched(double x) {
  double v[4] = {x * x, x, sin(x), 2 * x};
  qsort(v, 4, 8, cmp);
  double *p = bsearch(&x, v, 4, 8, cmp);
  return p[0] * p[-1];
}

int main(void) {
  double x = 0.7;
  CHECK_FD(__enzyme_fwddiff((void *)searched, x, 1.0), searched(x), x);
  CHECK_FD(__enzyme_autodiff((void *)searched, x), searched(x), x);
  return check_done();
}
