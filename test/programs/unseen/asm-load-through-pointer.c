// Inline assembly loads an active value through a pointer.
// FLAGS: -g
// ERROR: inline assembly in 'load_by_asm' works on active data
#include "check.h"

double load_by_asm(const double *x) {
  double v;
  __asm__("movsd (%1), %0" : "=x"(v) : "r"(x)); // HERE
  return v * v;
}

int main(void) {
  double x = 3, dx = 0;
  __enzyme_autodiff((void *)load_by_asm, enzyme_dup, &x, &dx);
  CHECK_EQ(dx, 6);
  return check_done();
}
