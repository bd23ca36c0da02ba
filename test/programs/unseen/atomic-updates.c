// C11's atomic floats, on one thread: updates whose results are used, and exchanges that fail.
#include "check.h"
#include <stdatomic.h>

static volatile int two = 2;
static _Atomic double total;
static double largest;

static double f(double x) {
  double sum = 0;
  total = largest = 0;
  for (int i = 1; i <= two; i++) {
    sum += (total += x * i) * x;
    total *= x;
  }
  double seen = total, other = 0;
  atomic_compare_exchange_strong(&total, &seen, seen * x);
  atomic_compare_exchange_strong(&total, &other, 5);
  __atomic_fetch_max(&largest, x * x, __ATOMIC_RELAXED);
  return sum + atomic_exchange(&total, 1) + other + largest;
}

static double slope(double x) { return __enzyme_autodiff((void *)f, x); }

int main(void) {
  double x = 1.3;
  CHECK_FD(slope(x), f(x), x);
  CHECK_FD(__enzyme_fwddiff((void *)f, x, 1.0), f(x), x);
  CHECK_FD(__enzyme_autodiff((void *)slope, x), slope(x), x);
  return check_done();
}
