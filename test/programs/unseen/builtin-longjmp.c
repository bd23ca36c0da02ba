// A subroutine leaves its result in a global, and returns by __builtin_longjmp.
// FLAGS: -g
// ERROR: reverse mode can't retrace the jumps of setjmp or asm goto
#include "check.h"

static void *landing[5];
static double result;

__attribute__((noinline)) static void finish(double x) {
  result = x * x;
  __builtin_longjmp(landing, 1);
}

static double escaping(double x) {
  if (!__builtin_setjmp(landing)) // HERE
    finish(x);
  return result + x;
}

int main(void) {
  double x = 1.5;
  CHECK_FD(__enzyme_autodiff((void *)escaping, x), escaping(x), x);
  CHECK_FD(__enzyme_fwddiff((void *)escaping, x, 1.0), escaping(x), x);
  return check_done();
}
