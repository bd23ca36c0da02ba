// A value that is computed lazily, under std::call_once.
#include "check.h"
#include <mutex>

double lazy_square(double x) {
  std::once_flag once;
  double square = 0;
  std::call_once(once, [&] { square = x * x; });
  return square + x;
}

int main() {
  double x = 1.5;
  CHECK_FD(__enzyme_autodiff<double>((void *)lazy_square, x), lazy_square(x), x);
  CHECK_FD(__enzyme_fwddiff<double>((void *)lazy_square, x, 1.0), lazy_square(x), x);
  return check_done();
}
