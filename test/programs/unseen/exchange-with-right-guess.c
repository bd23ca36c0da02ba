// A compare-and-swap loop starts from a guess of zero, and the place holds an active zero.
#include "check.h"
#include <stdatomic.h>

static double added(double x, double term) {
  _Atomic double sum = 3 * x;
  double seen = 0;
  while (!atomic_compare_exchange_strong(&sum, &seen, seen + term)) {
  }
  return sum;
}

int main(void) {
  CHECK_EQ(__enzyme_fwddiff((void *)added, 0.0, 1.0, 2.0, 10.0), 13);
  CHECK_EQ(__enzyme_autodiff((void *)added, 0.0, enzyme_const, 2.0), 3);
  return check_done();
}
