// Memory whose derivatives the program drops on purpose borrows no shadow, though other memory does.
#include "check.h"

double __enzyme_ignore_derivatives(double);

static double *history;
void *__enzyme_inactive_global_history = &history;

static double damped(double x, double *scratch, int n) {
  for (int i = 0; i < n; i++) {
    history[i] = x * x;
    scratch[i] = __enzyme_ignore_derivatives(x) * x;
  }
  return history[n - 1] * scratch[n / 2];
}

int main(int argc, char **argv) {
  double past[4], scratch[4];
  history = past;
  CHECK_EQ(__enzyme_autodiff((void *)damped, 3.0, enzyme_const, scratch, argc + 3), 27);
  CHECK_EQ(__enzyme_fwddiff((void *)damped, 3.0, 1.0, enzyme_const, scratch, argc + 3), 27);
  return check_done();
}
