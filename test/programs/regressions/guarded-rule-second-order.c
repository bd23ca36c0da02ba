// An outer derivative sees that a rule in a loop leaves its constant pointer's shadow alone.
#include "check.h"

double scaled(double a, const double *c) { return a * a * c[0]; }
double scaledForward(double a, const double *c, double *dc) { return a * a * c[0]; }
double scaledReverse(double a, const double *c, double *dc, double seed) {
  if (dc != c)
    dc[0] += seed * a * a;
  return seed * 2 * a * c[0];
}
void *__enzyme_register_gradient_scaled[] = {scaled, scaledForward, scaledReverse};

static double cube(double a, const double *c, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++)
    sum += scaled(a, c) * a / n;
  return sum;
}

static double slope(double a, const double *c, int n) {
  return __enzyme_autodiff(cube, a, enzyme_const, c, n);
}

int main(void) {
  double c = 3;
  CHECK_EQ(__enzyme_fwddiff(slope, 2., 1., enzyme_const, &c, 4), 36);
  CHECK_EQ(c, 3);
  return check_done();
}
