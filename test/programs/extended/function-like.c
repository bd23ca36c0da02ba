// A function registered as like a math function keeps its own value and takes that function's derivative.
#include "check.h"

double rough_log1p(double x) { return x - x * x / 2; }
void *__enzyme_function_like_rough[] = {(void *)rough_log1p, (void *)"log1p"};

__attribute__((annotate("enzyme_function_like=sin"))) double rough_sin(double x) {
  return x - x * x * x / 6;
}

static double f(double x) { return rough_log1p(x) * x; }
static double g(double x) { return 2 * rough_sin(x); }

int main(void) {
  CHECK_EQ(__enzyme_autodiff((void *)f, 0.5), 0.375 + 0.5 / 1.5);
  CHECK_EQ(__enzyme_fwddiff((void *)f, 0.5, 1.0), 0.375 + 0.5 / 1.5);
  CHECK_EQ(__enzyme_autodiff((void *)g, 1.0), 2 * cos(1));
  return check_done();
}
