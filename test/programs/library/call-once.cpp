// A table that is filled under std::call_once does not stop a derivative.
#include "check.h"
#include <mutex>

static std::once_flag once;
static double table[3];
static std::mutex m;

static double f(double x) {
  std::call_once(once, [] {
    for (int i = 0; i < 3; i++)
      table[i] = i + 1;
  });
  std::lock_guard<std::mutex> g(m);
  return table[2] * x * x;
}

int main() {
  double x = 0.7;
  CHECK_FD(__enzyme_fwddiff<double>((void *)f, x, 1.0), f(x), x);
  CHECK_FD(__enzyme_autodiff<double>((void *)f, x), f(x), x);
  return check_done();
}
