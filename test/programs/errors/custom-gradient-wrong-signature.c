// A reverse rule that lacks the shadow parameters is an error, at the rule, its registration or its use.
// FLAGS: -g
// ERROR: halve
#include "check.h"

__attribute__((noinline)) void halve(const double *x, double *y) { *y = *x / 2; }
void halve_forward(const double *x, double *dx, double *y, double *dy) { halve(x, y); }
void halve_backward(double *dx, double *dy) { *dx += *dy / 2, *dy = 0; } // HERE
// clang-format off
void *__enzyme_register_gradient_h[] = {(void *)halve, (void *)halve_forward, (void *)halve_backward}; // HERE
// clang-format on

double response(double x) {
  double y;
  halve(&x, &y); // HERE
  return y;
}

int main(void) { return __enzyme_autodiff((void *)response, 2.0) > 0; }
