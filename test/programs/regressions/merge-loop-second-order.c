// Second derivatives work through a merge loop that has two back edges and two exits.
#include "check.h"
__attribute__((noinline)) static void merge(double *a, double *ae, double *b, double *be,
                                            double *r) {
  if (a == ae || b == be)
    return;
  --ae;
  --be;
  for (;;)
    if (*be < *ae) {
      *--r = *ae;
      if (a == ae) {
        *--r = *be;
        return;
      }
      --ae;
    } else {
      *--r = *be;
      if (b == be)
        return;
      --be;
    }
}
static double f(double x) {
  double a[4], b[3], r[7] = {0};
  for (int i = 0; i < 4; i++)
    a[i] = x * x * i;
  for (int i = 0; i < 3; i++)
    b[i] = x * (i + .3);
  merge(a, a + 4, b, b + 3, r + 7);
  return r[6] * r[5] * r[3];
}
static double f_fwd(double x) { return __enzyme_fwddiff((void *)f, x, 1.0); }
static double f_rev(double x) { return __enzyme_autodiff((void *)f, x); }

int main(void) {
  double x = 0.7;
  CHECK_FD(__enzyme_fwddiff((void *)f, x, 1.0), f(x), x);
  CHECK_FD(__enzyme_autodiff((void *)f, x), f(x), x);
  CHECK_FD(__enzyme_fwddiff((void *)f_fwd, x, 1.0), f_fwd(x), x);
  CHECK_FD(__enzyme_autodiff((void *)f_fwd, x), f_fwd(x), x);
  CHECK_FD(__enzyme_fwddiff((void *)f_rev, x, 1.0), f_rev(x), x);
  CHECK_FD(__enzyme_autodiff((void *)f_rev, x), f_rev(x), x);
  return check_done();
}
