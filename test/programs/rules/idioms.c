// Rounding by a magic number has no slope, and an optimisation barrier keeps the slope it is given.
#include "orders.h"

static double reduced(const double *p) {
  double sum = p[0] * p[1] + 0x1.8p52;
  __asm__("" : "+g"(sum));
  double fraction = p[0] * p[1] - (sum - 0x1.8p52);
  __asm__("" : "+r"(fraction));
  return fraction * p[2];
}
DIFFERENTIATE(reduced)

static double rounded(const double *p) {
  double magic = copysign(0x1p52, p[2]);
  volatile double sum = p[2] + magic;
  return (sum - magic) * p[0] * p[1];
}
DIFFERENTIATE(rounded)

int main(void) {
  check_orders(&reduced_derivatives, reduced, 1.5, 2.25, -0.75, 1e-9);
  check_orders(&rounded_derivatives, rounded, 1.5, 2.25, -2.75, 1e-9);
  return check_done();
}
