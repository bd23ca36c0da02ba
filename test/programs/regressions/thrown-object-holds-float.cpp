// A derivative travels inside an exception, also when that is rethrown or caught as a second base.
#include "check.h"

struct Code {
  long code = 1;
};
struct Excess {
  double amount;
};
struct Overflow : Code, Excess {};

__attribute__((noinline)) static void limit(double x) {
  try {
    if (x > 1)
      throw Overflow{{}, {x * x - 1}};
  } catch (Overflow &o) {
    o.amount *= x;
    throw;
  }
}

static double f(double x) {
  try {
    limit(x);
  } catch (const Excess &e) {
    return sin(e.amount);
  }
  return x;
}

int main() {
  double x = 1.3;
  CHECK_FD(__enzyme_fwddiff<double>((void *)f, x, 1.0), f(x), x);
  CHECK_FD(__enzyme_autodiff<double>((void *)f, x), f(x), x);
  return check_done();
}
