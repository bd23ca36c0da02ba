// Reverse over a forward rule that reads an array which is overwritten later.
#include "check.h"
typedef struct {
  double v, d;
} Pair;
static double dot(const double *a, const double *b, int n) {
  double s = 0;
  for (int i = 0; i < n; i++)
    s += a[i] * b[i];
  return s;
}
static Pair dot_rule(const double *a, const double *da, const double *b, const double *db, int n,
                     int m) {
  Pair p = {0, 0};
  for (int i = 0; i < n; i++) {
    p.v += a[i] * b[i];
    p.d += da[i] * b[i] + a[i] * db[i];
  }
  return p;
}
void *__enzyme_register_derivative_dot[] = {(void *)dot, (void *)dot_rule};
static const double table[3] = {1, 2, 3};
static double f(double x) {
  double p[3] = {x, 2, x * x};
  for (int i = 0; i < 3; i++)
    p[i] = sin(dot(p, i == 1 ? table : p, 3));
  return p[2];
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
