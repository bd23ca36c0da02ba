// Stores an input in a vector that GSL allocated, and asks GSL for the vector's length.
// That routine has no body, so it can't be differentiated.
// FLAGS: -lgsl -lgslcblas
// FLAGS: -g
// ERROR: active data passes through 'gsl_blas_dnrm2'
#include "check.h"
#include <gsl/gsl_blas.h>

double length(double x) {
  gsl_vector *v = gsl_vector_alloc(2);
  v->data[0] = x;
  v->data[1] = 4;
  double result = gsl_blas_dnrm2(v); // HERE
  gsl_vector_free(v);
  return result;
}

int main(void) {
  CHECK_EQ(__enzyme_autodiff((void *)length, 3.0), 0.6);
  return check_done();
}
