// Inactive functions, tables of libm functions and aligned blocks work to second order.
#include "../language/second-order.h"
#include <stdlib.h>

int argmax(const double *v, int n) {
  int k = 0;
  for (int i = 1; i < n; i++)
    if (v[i] > v[k])
      k = i;
  return k;
}
void *__enzyme_inactivefn_a = argmax;
void note(const double *v, double *sum) { *sum += *v; }
void *__enzyme_inactivefn_n = note;
double total;

static double picked(double x) {
  double s = x;
  for (int r = 0; r < 5; r++) {
    double *v = malloc(24);
    v[0] = s;
    v[1] = sin(s) + .3;
    v[2] = s * s;
    note(v, &total);
    s = v[argmax(v, 3)] * x;
    free(v);
  }
  return s;
}

static double (*const fns[])(double) = {sin, exp, cbrt, fabs};

static double tabled(double x) {
  for (int i = 0; i < 22; i++)
    x = fns[i % 4](x);
  return x;
}

static double aligned(double x) {
  double *p;
  if (posix_memalign((void **)&p, 64, 64))
    return 0;
  for (int i = 0; i < 8; i++)
    p[i] = sin(x * i);
  double s = p[3] * p[7];
  free(p);
  return s;
}

DEFINE_SLOPES(picked)
DEFINE_SLOPES(tabled)
DEFINE_SLOPES(aligned)

int main(void) {
  double x = 0.7;
  CHECK_TWO_ORDERS(picked, x);
  CHECK_TWO_ORDERS(tabled, x);
  CHECK_TWO_ORDERS(aligned, x);
  return check_done();
}
