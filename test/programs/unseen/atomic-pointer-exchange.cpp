// Buffers are swapped through a std::atomic pointer, on one thread.
#include "check.h"
#include <atomic>

double f(const double *x) {
  double front[2] = {x[0] * x[1], x[2]}, back[2] = {x[3], x[4]};
  std::atomic<double *> current{front};
  double *old = current.exchange(back);
  return old[0] * current.load()[0] + x[0];
}

int main(void) {
  double x[8], dx[8] = {0}, direction[8] = {1};
  for (int i = 0; i < 8; ++i)
    x[i] = 1 + 0.1 * (5 * i % 8);
  __enzyme_autodiff((void *)f, enzyme_dup, x, dx);
  for (int i = 0; i < 8; ++i)
    CHECK_FD(dx[i], f(x), x[i]);
  CHECK_FD(__enzyme_fwddiff<double>((void *)f, enzyme_dup, x, direction), f(x), x[0]);
  return check_done();
}
