// An integral by GSL, whose integrand takes its parameter from a static variable.
// FLAGS: -lgsl -lgslcblas
// FLAGS: -g
// ERROR: active data may pass through 'gsl_integration_qng'
#include "check.h"
#include <gsl/gsl_integration.h>

static double rate;

static double integrand(double t, void *unused) { return exp(-rate * t); }

double area(double x) {
  rate = x;
  gsl_function function = {integrand, NULL};
  double result, error;
  size_t evaluations;
  gsl_integration_qng(&function, 0, 1, 1e-10, 0, &result, &error, &evaluations); // HERE
  return result + x;
}

int main(void) {
  double x = 1.5;
  CHECK_FD(__enzyme_autodiff((void *)area, x), area(x), x);
  CHECK_FD(__enzyme_fwddiff((void *)area, x, 1.0), area(x), x);
  return check_done();
}
