// Forward over reverse works through std::stable_sort.
// FLAGS: -Wno-deprecated-declarations
// SLOW: its derivatives take long to optimise
#include "check.h"
#include <algorithm>
static double f(double x) {
  double v[7];
  for (int i = 0; i < 7; i++)
    v[i] = sin(x * i);
  std::stable_sort(v, v + 7);
  return v[0] * v[3];
}
static double f_fwd(double x) { return __enzyme_fwddiff<double>((void *)f, x, 1.0); }
static double f_rev(double x) { return __enzyme_autodiff<double>((void *)f, x); }

int main(void) {
  double x = 0.7;
  CHECK_FD(__enzyme_fwddiff<double>((void *)f, x, 1.0), f(x), x);
  CHECK_FD(__enzyme_autodiff<double>((void *)f, x), f(x), x);
  CHECK_FD(__enzyme_fwddiff<double>((void *)f_fwd, x, 1.0), f_fwd(x), x);
  CHECK_FD(__enzyme_autodiff<double>((void *)f_fwd, x), f_fwd(x), x);
  CHECK_FD(__enzyme_fwddiff<double>((void *)f_rev, x, 1.0), f_rev(x), x);
  CHECK_FD(__enzyme_autodiff<double>((void *)f_rev, x), f_rev(x), x);
  return check_done();
}
