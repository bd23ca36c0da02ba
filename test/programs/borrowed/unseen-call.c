// A function without a body may compute with scratch, borrowed shadow or not.
// FLAGS: -g
// ERROR: 'transform'
#include "check.h"

void transform(double *values);

static double staged(double x, double *scratch) {
  scratch[0] = x * x;
  transform(scratch); // HERE
  return scratch[0];
}

double slope(double x, double *scratch) {
  return __enzyme_autodiff((void *)staged, x, enzyme_const, scratch);
}
