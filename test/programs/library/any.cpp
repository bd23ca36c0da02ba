// std::any carries derivatives, inline and on the heap.
// LIBCXX: O0
#include "check.h"
#include <any>

struct Big {
  double a, b, c;
};

static double small(double x) {
  std::any a = x * x, b = a;
  a = 3;
  return std::any_cast<double>(b) * x * std::any_cast<int>(a);
}

static double big(double x) {
  std::any a = Big{x, x * x, sin(x)}, b = a;
  a = x;
  auto &r = std::any_cast<Big &>(b);
  return r.a * r.b * r.c * std::any_cast<double>(a);
}

int main() {
  double x = 0.7;
  CHECK_FD(__enzyme_fwddiff<double>((void *)small, x, 1.0), small(x), x);
  CHECK_FD(__enzyme_autodiff<double>((void *)small, x), small(x), x);
  CHECK_FD(__enzyme_fwddiff<double>((void *)big, x, 1.0), big(x), x);
  CHECK_FD(__enzyme_autodiff<double>((void *)big, x), big(x), x);
  return check_done();
}
