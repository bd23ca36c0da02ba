// A pointer to an active value is kept as a handle, without its three zero bits.
// FLAGS: -g
// ERROR: a pointer to active memory is rebuilt from an integer that has no shadow
#include "check.h"
#include <stdint.h>

static volatile int slot = 1;

static double through_handle(double x) {
  double square = x * x;
  uintptr_t handles[2] = {0, (uintptr_t)&square >> 3};
  return x + *(double *)(handles[slot] << 3); // HERE
}

int main(void) {
  double x = 1.5;
  CHECK_FD(__enzyme_autodiff((void *)through_handle, x), through_handle(x), x);
  CHECK_FD(__enzyme_fwddiff((void *)through_handle, x, 1.0), through_handle(x), x);
  return check_done();
}
