// A call with a rule leaves active data in constant memory, which is read back.
// FLAGS: -g
// ERROR: constant memory
#include "check.h"

void square(double x, double *y) { *y = x * x; }
void square_forward(double x, double *y, double *dy) { *y = x * x; }
double square_backward(double x, double *y, double *dy) { return dy == y ? 0 : 2 * x * *dy; }
void *__enzyme_register_gradient_square[] = {(void *)square, (void *)square_forward,
                                             (void *)square_backward};

double cube(double x, double *work) {
  square(x, work); // HERE
  return x * *work;
}

int main(void) {
  double work;
  return __enzyme_autodiff((void *)cube, 3.0, enzyme_const, &work) > 0;
}
