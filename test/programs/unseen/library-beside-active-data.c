// A packaged library is given constants, or its results only steer and are printed.
// FLAGS: -lgsl -lgslcblas
#include "check.h"
#include <gsl/gsl_randist.h>
#include <gsl/gsl_sf_bessel.h>

static volatile int two = 2;
static double work[4];
double last;

static double with_noise(double x) {
  gsl_rng *generator = gsl_rng_alloc(gsl_rng_mt19937);
  double sum = 0;
  for (int step = 0; step < two; step++) {
    for (int i = 0; i < 4; i++)
      work[i] = x * i;
    sum += work[step + 1] * x * gsl_ran_gaussian(generator, 1);
  }
  gsl_rng_free(generator);
  return sum;
}

static double from_a_table(double x) {
  double table[3];
  gsl_sf_bessel_Jn_array(0, 2, 1.5, table);
  for (int i = 0; i < 3; i++)
    table[i] *= x;
  last = table[two] * x;
  return last * table[1];
}

static double steered(double x) {
  double y = x;
  for (int step = 0; step < two; step++) {
    if (gsl_sf_bessel_J0(y) > 0.1)
      y *= x;
    fprintf(stderr, "%g\n", gsl_sf_bessel_J1(y));
  }
  return y;
}

int main(void) {
  double x = 1.3;
  CHECK_FD(__enzyme_autodiff((void *)with_noise, x), with_noise(x), x);
  CHECK_FD(__enzyme_autodiff((void *)from_a_table, x), from_a_table(x), x);
  CHECK_FD(__enzyme_fwddiff((void *)steered, x, 1.0), steered(x), x);
  return check_done();
}
