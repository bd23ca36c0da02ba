// A small struct that the request passes in memory, for lack of registers, still matches its two-register parameter.
#include "check.h"
struct Span {
  const double *p;
  long n;
};
static double f(double *x, double *y, Span w) { return *x * *y * w.p[w.n - 1]; }
int main() {
  double x = 2, dx = 0, y = 3, dy = 0, w[2] = {4, 5};
  __enzyme_autodiff((void *)f, enzyme_dup, &x, &dx, enzyme_dup, &y, &dy, enzyme_const, Span{w, 2});
  CHECK_EQ(dx, 15);
  return check_done();
}
