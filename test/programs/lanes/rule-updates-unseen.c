// Nothing shows what this function overwrites, so it can't be put back for the next direction.
// FLAGS: -g
// ERROR: the rule for 'square' runs once for each lane
#include "check.h"

void square(double *x);

void square_tangent(double *x, double *dx) {
  *dx *= 2 * *x;
  square(x);
}

void *__enzyme_register_derivative_square[] = {square, square_tangent};

void both(double *x, double *first, double *second) {
  __enzyme_fwddiff(square, enzyme_width, 2, x, first, second); // HERE
}
