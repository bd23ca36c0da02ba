// A function remembers its last argument and result in statics, and skips the work on a repeat.
#include "check.h"

static double saturation(double t) {
  static double last_t = -1, last_p;
  if (t != last_t)
    last_p = exp(5 - 3 / t), last_t = t;
  return last_p;
}

double humidity(double t) { return t / saturation(t); }

int main(void) {
  double t = 1.3;
  printf("value %g\n", humidity(t));
  double gradient = __enzyme_autodiff((void *)humidity, t);
  CHECK_FD(gradient, humidity(t), t);
  return check_done();
}
